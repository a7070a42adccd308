import {
  client,
  type ClientApp,
  type CreateElicitationRequest,
  type CreateElicitationResponse,
  type ElicitationSchema,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type StringPropertySchema,
} from '@agentclientprotocol/sdk';
import type { DriverHost, Launch } from '../../common/driver.ts';
import { isHarmless } from '../harmless/index.ts';
import { leadsInside } from '../leads-inside.ts';
import type { RunningTurn } from './turn.ts';

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
/** An agent that asks for these can't do its work without them. */
const CLIENT_SERVICES = /^(?:fs|terminal)\//;

/** Answers every request that the agent makes. */
export function requestHandler(launch: Launch, host: DriverHost, turn: () => RunningTurn | undefined): ClientApp {
  async function decide({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const running = turn();
    if (!running || running.signal.aborted) return CANCELLED;
    const call = running.callOf(toolCall);
    call.update({ ...toolCall, status: 'pending' });
    const { action } = call;
    const { paths = [], command } = action;
    const isOpen = launch.access === 'edit' && paths.length > 0 && paths.every(path => leadsInside(path, launch.cwd));
    const onlyReads = running.habits.asksForOurSake && !launch.asksApproval && readsInside(command);
    // Until it is decided, a call that the turn's end cuts short has not run.
    call.decision = 'deny';
    const decision = isOpen || onlyReads ? 'allow' : await host.approve(action);

    // An "always" would outlive the step, and the agent may save it in the user's settings.
    const option = options.find(({ kind }) => kind === (decision === 'allow' ? 'allow_once' : 'reject_once'));
    if (!option && decision === 'allow') host.refused(`a permission that can't be given just once (${action.summary})`);
    if (!option || running.signal.aborted) return CANCELLED;
    call.decision = decision;
    return { outcome: { outcome: 'selected', optionId: option.optionId } };
  }

  async function putQuestions(request: CreateElicitationRequest): Promise<CreateElicitationResponse> {
    const form = request.mode === 'form' ? (request.requestedSchema as ElicitationSchema) : undefined;
    const fields = Object.entries(form?.properties ?? {});
    const asked = fields.filter(([name]) => form?.required?.includes(name) ?? true);
    if (asked.length === 0 || asked.some(([, { type }]) => type !== 'string')) {
      host.refused(`a form that no text can fill in (${request.message})`);
      return { action: 'decline' };
    }

    const content: [string, string][] = [];
    for (const [name, field] of asked as [string, StringPropertySchema][]) {
      const question = field.description ?? (asked.length > 1 ? (field.title ?? name) : request.message);
      const answer = await host.answer({
        question,
        options: field.oneOf?.map(({ title }) => title) ?? field.enum ?? [],
      });
      if (answer === undefined) return { action: 'decline' };
      content.push([name, field.oneOf?.find(({ title }) => title === answer)?.const ?? answer]);
    }
    return { action: 'accept', content: Object.fromEntries(content) };
  }

  return client()
    .onRequest('session/request_permission', ({ params }) => decide(params))
    .onRequest('elicitation/create', ({ params }) => putQuestions(params))
    .onRequest('*', ({ method, params }) => {
      // OpenCode only shows the client an edit that it makes itself, and Qwen Code probes for methods of its own.
      const isCopy = method === 'fs/write_text_file' && turn()?.edits((params as { path: string }).path);
      if (CLIENT_SERVICES.test(method) && !isCopy) host.refused(method);
      throw RequestError.methodNotFound(method);
    });
}

function readsInside(command: string | undefined): boolean {
  return command !== undefined && isHarmless(command) && !/(?:^|[\s"'=<])\/|\.\.|[~$]/.test(command);
}

import { randomUUID } from 'node:crypto';
import { checkFormat, chooseFormat, dataFormat, inputSchema, type AnswerFormat } from '../../answers/index.ts';
import type { ToolCall, ToolResult } from '../../common/driver.ts';
import { CancelledError, ConfigError, StateError } from '../../common/errors.ts';
import type { AgentStepKind, Json, StepRecord } from '../../common/steps.ts';
import type { StepEvent } from '../../common/events.ts';
import { NO_USAGE } from '../../common/usage.ts';
import { toEvidence } from '../../flow/evidence.ts';
import { assertPrompt } from '../../flow/questions.ts';
import type { SharedAgent } from '../../flow/shared-run.ts';
import { object, validate } from '../../options/rules.ts';
import { STEP_RULES } from '../../options/table.ts';
import { truncate } from '../../common/text/format.ts';
import { operationSite } from '../invocation/bind.ts';
import { deepFreeze, frozenJson } from '../values/json.ts';
import type { CallScope } from '../values/scope.ts';
import type { Item, Message, Snapshot } from '../values/types.ts';
import * as prompts from './prompts.ts';
import type { RoleSession } from './session.ts';
import type { Exchanged, OfferedTool, RoleTurns, Turn } from './types.ts';

export interface Speaker {
  role: string;
  call: CallScope;
  session: RoleSession;
  /** Under which the frames keep the session's id. */
  sessionKey: string | undefined;
  append: ((message: Message) => unknown) | undefined;
}

type Request = Parameters<SharedAgent['ask']>[0];

/** A turn as the frames keep it. */
interface Finished {
  record: StepRecord;
  /** What goes into the role's transcript. */
  messages: Message[];
  reply?: Exchanged;
}

/** A role's turns for one call. Each is an ordinary step of the run. */
export function offerTurns({ role, call, session, sessionKey, append }: Speaker): RoleTurns {
  const { run } = call;
  const records: StepRecord[] = [];
  call.onEnd(async () => session.leave(call.id));

  async function ask(request: Request): ReturnType<SharedAgent['ask']> {
    const agent = await session.agent();
    run.signal.throwIfAborted();
    const { signal } = run;
    const abandoned = session.takeAbandoned();
    // A driver with native tools closes abandoned calls itself.
    const prompt = agent.nativeTools ? request.prompt : prompts.withAbandoned(request.prompt, abandoned);
    const onRecord = (record: StepRecord): void => {
      records.push(record);
      // A turn that a budget refused was never sent.
      if (record.attempts.length > 0) run.journal.write({ type: 'spent', role, steps: 1, usage: NO_USAGE });
    };
    const onEvent = (event: StepEvent): void => {
      // As it comes, since the tokens of a turn that a crash cuts off are spent all the same.
      if (event.type === 'usage') run.journal.write({ type: 'spent', role, steps: 0, usage: event.usage });
      return run.onEvent?.(event);
    };
    try {
      return await agent.ask({
        ...request,
        prompt,
        role,
        callId: call.id,
        groups: call.labels,
        signal,
        onEvent,
        onRecord,
      });
    } catch (error) {
      if (error instanceof CancelledError) run.halt(error);
      throw error;
    } finally {
      const { sessionId } = agent;
      if (sessionKey && sessionId && run.history.sessions.get(sessionKey) !== sessionId) {
        run.journal.write({ type: 'session', key: sessionKey, sessionId });
      }
    }
  }

  /** Waits for the session, and takes the turn unless this call had finished it before a resume. */
  function takeOnce(
    identity: Json,
    results: ToolResult[] | undefined,
    perform: (answered: readonly ToolCall[]) => Promise<Finished>,
  ): Promise<Finished> {
    const operation = call.checkpointed ? call.operation({ kind: 'turn', resource: role, identity }) : undefined;
    return session.take(call.id, results, async answered => {
      const count = records.length;
      const finished = operation
        ? ((await operation.once(async () => toJson(await perform(answered)))) as unknown as Finished)
        : await perform(answered);
      await run.journal.flush();
      if (records.length === count) records.push(finished.record);
      session.hold(call.id, finished.reply?.calls ?? []);
      for (const message of finished.messages) append?.(message);
      return finished;
    });
  }

  function messagesOf({ id: stepId }: StepRecord, prompt: string | undefined, answer: string | undefined): Message[] {
    const said = append ? [['user', prompt] as const, [role, answer] as const] : [];
    return said.flatMap(([speaker, text]) => (text === undefined ? [] : { id: randomUUID(), speaker, text, stepId }));
  }

  async function takeTurn<T>(
    kind: AgentStepKind,
    prompt: string,
    turn: Turn = {},
    format?: AnswerFormat<T>,
  ): Promise<T> {
    validate<Turn>(turn, { ...STEP_RULES, context: object });
    const site = operationSite();
    const { context, ...options } = turn;
    const name = nameOf(prompt);
    const items = distinctItems(context);
    let answer: { value: unknown } | undefined;
    const { record } = await takeOnce([kind, prompt, format?.instructions ?? null], undefined, async () => {
      const messages = items.filter(prompts.isMessage).map(message => message.id);
      if (messages.length > 0) run.journal.write({ type: 'used', messages: [...new Set(messages)] });
      const request = { ...options, name: options.name ?? name, kind, format, site };
      const { record, value } = await ask({ ...request, prompt: prompts.withContext(prompt, items) });
      answer = { value };
      return { record, messages: messagesOf(record, prompt, record.text ?? '') };
    });
    return (answer ? answer.value : await readSaved(record, format)) as T;
  }

  async function exchange(input: string | ToolResult[], offered: OfferedTool[]): Promise<Exchanged> {
    const site = operationSite();
    const results = Array.isArray(input) ? frozenResults(input) : undefined;
    const name = results ? 'Tool results' : nameOf(input as string);
    const tools = offered.map(({ name, description, input }) => ({ name, description, input: inputSchema(input) }));
    // A saved error is masked, so of an error only the fact counts.
    const identity = results?.map(({ id, result, isError }) => (isError ? [id] : [id, result])) ?? (input as string);

    const { reply } = await takeOnce(['exchange', identity], results, async answered => {
      const prompt = results ? prompts.describeResults(results, answered) : (input as string);
      const request = { kind: 'exchange', name, prompt, site } as const;
      const { nativeTools } = await session.agent();
      const format = nativeTools ? undefined : dataFormat(await prompts.writtenReplySchema());
      const {
        record,
        value,
        calls = [],
      } = await ask(
        format
          ? { ...request, prompt: prompts.withCatalog(prompt, tools), format }
          : { ...request, input: results, tools },
      );
      const reply = format ? prompts.readWrittenReply(value as object) : { text: value as string, calls };
      const messages = messagesOf(
        record,
        results ? undefined : prompt,
        reply.calls.length > 0 ? undefined : reply.text,
      );
      return { record, messages, reply };
    });
    return deepFreeze(reply!);
  }

  return {
    run: async (prompt, turn) => takeTurn<string>('text', prompt, turn),
    check: async (prompt, turn) => takeTurn('check', prompt, turn, checkFormat()),
    async assert(prompt, turn) {
      await takeTurn('assert', prompt, turn, checkFormat());
    },
    choose: async (prompt, options, turn) => takeTurn('choose', prompt, turn, chooseFormat(options)),
    data: async (prompt, schema, turn) => takeTurn('data', prompt, turn, dataFormat(schema)),
    exchange,
    get history() {
      return records.map(toEvidence);
    },
    get last() {
      if (records.length === 0)
        throw new StateError(`"${role}" has no last turn before it has taken one in ${call.id}.`);
      return toEvidence(records.at(-1)!);
    },
  };
}

/** Without the attempts, which repeat the prompt and the answer. */
function toJson(finished: Finished): Json {
  return JSON.parse(JSON.stringify({ ...finished, record: { ...finished.record, prompt: '', attempts: [] } })) as Json;
}

/** The schema reads the answer again, since what its transforms give need not be JSON. */
async function readSaved({ name, text = '' }: StepRecord, format: AnswerFormat | undefined): Promise<unknown> {
  const reading = await format?.readAsync(text);
  if (!reading || reading.ok) return reading ? reading.value : text;
  throw new StateError(
    `The saved answer to "${name}" no longer fits its schema: ${reading.issues.join('; ')}. Restore the schema, or change the prompt to ask again.`,
  );
}

/** From the prompt itself, since what is sent may start with context. */
function nameOf(prompt: string): string {
  assertPrompt(prompt);
  return truncate(prompt.trim().split('\n', 1)[0]!.trim(), 200);
}

function distinctItems(context: Snapshot | undefined): Item[] {
  if (context === undefined) return [];
  if (!Array.isArray(context?.items)) throw new ConfigError("context must be a snapshot, as a view's take() gives.");
  // Two sources may use one id for different things.
  return [...new Map(context.items.map((item: Item) => [JSON.stringify([item.id, item.text]), item])).values()];
}

function frozenResults(results: ToolResult[]): ToolResult[] {
  return results.map(({ id, result, isError = false }) => ({
    id,
    isError,
    result: frozenJson(result, `The result of ${id}`),
  }));
}

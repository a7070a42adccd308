import type { z } from 'zod';
import { checkFormat, chooseFormat, dataFormat, inputSchema, type AnswerFormat } from '../../answers/index.ts';
import type { ToolResult } from '../../shared/driver.ts';
import { CancelledError, ConfigError } from '../../shared/errors.ts';
import type { StepOptions } from '../../shared/options.ts';
import type { AgentStepKind } from '../../shared/steps.ts';
import { assertPrompt } from '../../flow/questions.ts';
import type { SharedAgent } from '../../flow/shared-run.ts';
import { object, validate } from '../../options/rules.ts';
import { STEP_RULES } from '../../options/table.ts';
import { truncate } from '../../shared/text/format.ts';
import { operationSite } from '../invocation/bind.ts';
import { deepFreeze, frozenJson } from '../values/json.ts';
import type { CallScope } from '../values/scope.ts';
import type { Item, Message, Snapshot } from '../values/types.ts';
import * as prompts from './prompts.ts';
import type { RoleSession } from './session.ts';

export interface Turn extends StepOptions {
  /** Items that go before the prompt. */
  context?: Snapshot;
}

export interface OfferedTool {
  name: string;
  description?: string;
  input: z.ZodType;
}

export interface RoleOps {
  run(prompt: string, turn?: Turn): Promise<string>;
  check(prompt: string, turn?: Turn): Promise<boolean>;
  assert(prompt: string, turn?: Turn): Promise<void>;
  choose<const T extends string>(prompt: string, options: readonly T[], turn?: Turn): Promise<T>;
  data<T>(prompt: string, schema: z.ZodType<T>, turn?: Turn): Promise<T>;
  /** One round of a tool loop. It takes a prompt, or one result for each call of the last reply. */
  exchange(input: string | ToolResult[], tools: OfferedTool[]): Promise<prompts.Exchanged>;
}

interface Speaker {
  role: string;
  call: CallScope;
  session: RoleSession;
  /** Under which the frames keep the session's id. */
  sessionKey: string | undefined;
  append: ((message: Omit<Message, 'id'>) => unknown) | undefined;
}

type Request = Parameters<SharedAgent['ask']>[0];
type Answer = Awaited<ReturnType<SharedAgent['ask']>>;

/** A role's operations for one call. Each is an ordinary step of the run. */
export function offerTurns({ role, call, session, sessionKey, append }: Speaker): RoleOps {
  const { run } = call;
  call.onEnd(async () => session.leave(call.id));

  async function ask(agent: SharedAgent, request: Request): Promise<Answer> {
    run.signal.throwIfAborted();
    const { signal, onEvent } = run;
    const abandoned = session.takeAbandoned();
    // A driver with native tools closes abandoned calls itself.
    const prompt = agent.nativeTools ? request.prompt : prompts.withAbandoned(request.prompt, abandoned);
    try {
      return await agent.ask({ ...request, prompt, role, callId: call.id, groups: call.labels, signal, onEvent });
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

  function takeTurn<T>(kind: AgentStepKind, prompt: string, turn: Turn = {}, format?: AnswerFormat<T>): Promise<T> {
    validate<Turn>(turn, { ...STEP_RULES, context: object });
    const site = operationSite();
    const { context, ...options } = turn;
    const name = nameOf(prompt);
    const items = distinctItems(context);
    return session.take(call.id, undefined, async agent => {
      const messages = items.filter(prompts.isMessage).map(message => message.id);
      if (messages.length > 0) run.journal.write({ type: 'used', messages: [...new Set(messages)] });
      const request = { ...options, name: options.name ?? name, kind, format, site };
      const { value, record } = await ask(agent, { ...request, prompt: prompts.withContext(prompt, items) });
      append?.({ speaker: 'user', text: prompt, stepId: record.id });
      append?.({ speaker: role, text: record.text ?? '', stepId: record.id });
      return value as T;
    });
  }

  async function exchange(input: string | ToolResult[], offered: OfferedTool[]): Promise<prompts.Exchanged> {
    const site = operationSite();
    const results = Array.isArray(input) ? frozenResults(input) : undefined;
    const name = results ? 'Tool results' : nameOf(input as string);
    const tools = offered.map(({ name, description, input }) => ({
      name,
      description,
      input: inputSchema(input),
    }));

    return session.take(call.id, results, async (agent, answered) => {
      const prompt = results ? prompts.describeResults(results, answered) : (input as string);
      const request = { kind: 'exchange', name, prompt, site } as const;
      let answer: Answer;
      let reply: prompts.Exchanged;
      if (agent.nativeTools) {
        answer = await ask(agent, { ...request, input: results, tools });
        reply = { text: answer.value as string, calls: answer.calls ?? [] };
      } else {
        const format = dataFormat(await prompts.writtenReplySchema());
        answer = await ask(agent, { ...request, prompt: prompts.withCatalog(prompt, tools), format });
        reply = prompts.readWrittenReply(answer.value as object);
      }
      session.hold(call.id, reply.calls);
      if (!results) append?.({ speaker: 'user', text: prompt, stepId: answer.record.id });
      if (reply.calls.length === 0) append?.({ speaker: role, text: reply.text, stepId: answer.record.id });
      return deepFreeze(reply);
    });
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
  };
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

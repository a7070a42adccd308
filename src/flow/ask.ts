import type { AnswerFormat } from '../answers/index.ts';
import { LONGEST_TIMEOUT_MS, oneOf, type Rule, validateValue } from '../options/rules.ts';
import type { ToolCall, ToolResult, ToolSpec } from '../common/driver.ts';
import { type AskRequest, type Caller, type CheckedAnswer, REPLY_OPTIONS, type ReplyOption } from '../common/host.ts';
import type { AgentOptions, StepOptions } from '../common/options.ts';
import type { Awaitable, Reading, StepRecord } from '../common/steps.ts';
import type { Callbacks } from './callbacks.ts';
import type { Connection } from './connection.ts';
import type { AgentHandle } from './handles.ts';
import { sendStep, type StepCall } from './send-step.ts';
import type { Task } from './task.ts';

export interface AskCall<T> extends StepCall, Pick<StepOptions, 'maxCorrections'> {
  kind: AskRequest['kind'];
  prompt: string;
  /** Sent in place of the prompt. */
  input?: string | readonly ToolResult[];
  tools?: readonly ToolSpec[];
  format?: AnswerFormat<T>;
  sceneBudgets?: AskRequest['sceneBudgets'];
  /** Says why a well-formed answer fails the step, if it does. */
  failureOf?: (reading: Reading<T> & { ok: true }) => string | undefined;
}

export interface Answer<T> {
  value: T;
  record: StepRecord;
  calls?: ToolCall[];
}

const REPLY_RULES: Record<ReplyOption, Rule> = {
  approvals: oneOf(['allow', 'deny']),
  answers: { expected: 'a string', accepts: value => typeof value === 'string' },
};

/** One step of an agent, as its flow's thread takes it. */
export function* ask<T = string>(connection: Connection, agent: AgentHandle, step: AskCall<T>): Task<Answer<T>> {
  const { kind, prompt, format, tools } = step;
  const { settings, runtime, blocking } = connection;
  const { approvals, idleTimeoutMs, budget, prices } = settings;
  const text = step.input ?? prompt;
  const functions = REPLY_OPTIONS.filter(name => typeof settings[name] === 'function');
  const { config = [], own = [] } = Object.groupBy(functions, name =>
    settings[name] === runtime.defaults[name] ? 'config' : 'own',
  );
  const request: AskRequest & { agent: number } = {
    ...connection.header(step, prompt),
    agent: agent.handle,
    kind,
    prompt,
    input: format && typeof text === 'string' ? `${text}\n\n${format.instructions}` : text,
    schema: format?.schema,
    format: format?.instructions,
    tools,
    idleTimeoutMs: idleTimeoutMs && Math.min(idleTimeoutMs, LONGEST_TIMEOUT_MS),
    maxCorrections: step.maxCorrections ?? settings.maxCorrections,
    approvals: typeof approvals === 'function' ? 'ask' : approvals,
    fromConfig: config.length > 0 ? { cell: runtime.cell, options: config } : undefined,
    budget,
    sceneBudgets: step.sceneBudgets,
    prices,
    testName: agent.run.recording?.testName?.(),
  };

  let value: T | undefined;
  const check = (reading: Reading<T>): CheckedAnswer => {
    if (!reading.ok) return reading;
    value = reading.value;
    return { ok: true, json: reading.json, reason: reading.reason, failure: step.failureOf?.(reading) };
  };
  const { record, result } = yield* sendStep<ToolCall[] | undefined>(
    { connection, run: agent.run, step, agent },
    (caller, callbacks) => {
      if (format) {
        caller.read = answer =>
          callbacks.consult('The schema', () => (blocking ? format.read(answer) : format.readAsync(answer)), check);
      }
      return connection.call('ask', request, { ...caller, ...repliesFrom(settings, own, callbacks) });
    },
  );
  return { value: (format ? value : record.text) as T, record, calls: result };
}

/** Lets the host call the functions that `options` has under `names`, and checks what they return. */
export function repliesFrom(options: AgentOptions, names: readonly ReplyOption[], callbacks: Callbacks): Caller {
  const replyBy =
    (name: ReplyOption) =>
    (asked: unknown): Awaitable<never> => {
      const reply = options[name] as (asked: unknown) => never;
      return callbacks.consult(
        name,
        () => reply(asked),
        result => {
          validateValue(`What ${name} returns`, result, REPLY_RULES[name]);
          return result;
        },
      );
    };
  return Object.fromEntries(names.map(name => [name === 'approvals' ? 'approve' : 'answer', replyBy(name)]));
}

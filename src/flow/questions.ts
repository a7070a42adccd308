// What each kind of typed step asks, for flows, agents and scenes alike.
import { assertSynchronous, type AnswerFormat, dataFormat } from '../answers/index.ts';
import { ConfigError } from '../common/errors.ts';
import type { Reading } from '../common/steps.ts';
import type { Schema } from './types.ts';

/** Far above any context window. */
const MAX_PROMPT_LENGTH = 32 * 1024 * 1024;

export function assertPrompt(prompt: unknown): asserts prompt is string {
  if (typeof prompt !== 'string') throw new ConfigError(`A prompt must be a string, but got ${typeof prompt}.`);
  if (prompt.trim() === '') throw new ConfigError("A prompt can't be empty.");
  if (prompt.length > MAX_PROMPT_LENGTH) {
    throw new ConfigError(
      `A prompt may have ${MAX_PROMPT_LENGTH} characters at most. Put the text in a file for the agent to read.`,
    );
  }
}

export function schemaFormat<T>(schema: Schema<T>, blocking: boolean): AnswerFormat<T> {
  const format = dataFormat(schema);
  if (blocking) assertSynchronous(schema);
  return format;
}

/** The message for a question that had to be answered with yes, and was not. */
export function failureIfNo(
  question: string,
  { value, reason }: Partial<Reading<unknown> & { ok: true }>,
): string | undefined {
  return value
    ? undefined
    : `The agent answered no to: ${question.trim()}\nReason: ${reason?.trim() || '(none given)'}`;
}

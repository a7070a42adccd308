// What a role is told in words: its context and, where its provider has no tool calls of ours, the tools.
import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import type { ToolCall, ToolResult, ToolSpec } from '../../common/driver.ts';
import type { Json } from '../../common/steps.ts';
import type { Item, Message } from '../values/types.ts';
import type { Exchanged } from './types.ts';

interface WrittenReply {
  text?: string;
  calls?: { name: string; input: Json }[];
}

let writtenReply: z.ZodType<WrittenReply> | undefined;

export function isMessage(item: Item): item is Message {
  return 'speaker' in item;
}

export function withContext(prompt: string, items: readonly Item[]): string {
  if (items.length === 0) return prompt;
  const blocks = items.map(item => {
    const label = isMessage(item) ? `from=${JSON.stringify(item.speaker)}` : `id=${JSON.stringify(item.id)}`;
    // An item must not be able to end its own block and pass for the prompt.
    return `<context ${label}>\n${item.text}`.replace(/<\/(?=context)/gi, '<\\/') + '\n</context>';
  });
  return [...blocks, prompt].join('\n\n');
}

export function withAbandoned(prompt: string, calls: readonly ToolCall[]): string {
  if (calls.length === 0) return prompt;
  const results = calls.map(({ id }) => ({
    id,
    result: 'The call ended before this tool gave a result.',
    isError: true,
  }));
  return `${describeResults(results, calls)}\n\n${prompt}`;
}

/** The agent never saw the ids that we gave its calls, so it gets each result beside its call. */
export function describeResults(results: readonly ToolResult[], calls: readonly ToolCall[]): string {
  const lines = calls.map(({ id, name, input }) => {
    const { result, isError } = results.find(candidate => candidate.id === id)!;
    return JSON.stringify({ name, input, [isError ? 'error' : 'result']: result });
  });
  return ['The results of your tool calls:', ...lines].join('\n');
}

export function withCatalog(prompt: string, tools: readonly ToolSpec[]): string {
  return [
    prompt,
    '',
    'These tools are run for you. They are not among your built-in tools:',
    ...tools.map(tool => JSON.stringify(tool)),
    'To use some, answer {"calls": [{"name": …, "input": …}]}, and you will get their results.',
    'When you are done, answer {"text": your final answer}.',
  ].join('\n');
}

/** A tool's name and input are left open here, so that a bad call gets an error result as a native one does. */
export async function writtenReplySchema(): Promise<z.ZodType<WrittenReply>> {
  const { z } = await import('zod');
  const call = z.strictObject({ name: z.string(), input: z.unknown().default({}) });
  return (writtenReply ??= z
    .strictObject({ text: z.string().optional(), calls: z.array(call).optional() })
    .refine(
      reply => reply.text !== undefined || reply.calls?.length,
      'Give "text", or at least one of "calls"',
    ) as z.ZodType<WrittenReply>);
}

export function readWrittenReply({ text = '', calls = [] }: WrittenReply): Exchanged {
  return { text, calls: calls.map(call => ({ id: `call-${randomUUID()}`, ...call })) };
}

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverHost } from '../../common/driver.ts';
import { readConversation } from '../scripted-model/conversation.ts';
import { deltasOf } from '../scripted-model/deltas.ts';
import type { Entry } from '../scripted-model/dialect.ts';
import { askScript, type CheckedReply, loadScript } from '../scripted-model/script.ts';
import type { Model } from './load.ts';

type ModelV4 = Extract<Model, { specificationVersion: 'v4' }>;
type Message = Parameters<ModelV4['doStream']>[0]['prompt'][number];
type Part = Awaited<ReturnType<ModelV4['doStream']>>['stream'] extends ReadableStream<infer Item> ? Item : never;

const FINISH_REASONS = { 'output-limit': 'length', refusal: 'content-filter' } as const;

/** A language model that answers from a script, with no provider package and no network. */
export async function scriptedModel(path: string, host: DriverHost): Promise<Model> {
  const script = await loadScript(path, host);
  return {
    specificationVersion: 'v4',
    provider: 'agenttaskflow',
    modelId: 'scripted',
    supportedUrls: {},
    doGenerate: () => Promise.reject(new Error('The scripted model only streams.')),

    async doStream({ prompt, abortSignal }) {
      const entries = prompt.flatMap(entriesOf);
      const request = readConversation(entries, entries.findLast(({ role }) => role === 'user')?.text);
      const reply = await askScript(script, request, `The script ${path}`);
      if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: abortSignal });
      if (reply.hang) await new Promise(() => {});
      if (reply.drop) throw Object.assign(new Error('The connection was dropped.'), { name: 'AI_APICallError' });
      if (reply.status) throw Object.assign(new Error(reply.message ?? 'Scripted error'), { statusCode: reply.status });
      return { stream: ReadableStream.from(partsOf(reply)) };
    },
  };
}

function entriesOf({ role, content }: Message): Entry[] {
  if (typeof content === 'string') return [{ role, text: content }];
  return content.flatMap(part => {
    if (part.type === 'text') return { role, text: part.text };
    return part.type === 'tool-result' && 'value' in part.output
      ? { role, text: JSON.stringify(part.output.value) }
      : [];
  });
}

function* partsOf({ text, exec, tool, skill, input = {}, stop, model, usage }: CheckedReply): Generator<Part> {
  if (model) yield { type: 'response-metadata', modelId: model };
  if (text !== undefined) {
    yield { type: 'text-start', id: 'text' };
    for (const delta of deltasOf(text)) yield { type: 'text-delta', id: 'text', delta };
    yield { type: 'text-end', id: 'text' };
  }
  const toolName = exec !== undefined ? 'shell' : skill !== undefined ? 'Skill' : tool;
  if (toolName)
    yield { type: 'tool-call', toolCallId: randomUUID(), toolName, input: JSON.stringify(exec ?? skill ?? input) };
  yield {
    type: 'finish',
    finishReason: { unified: stop ? FINISH_REASONS[stop] : toolName ? 'tool-calls' : 'stop', raw: undefined },
    usage: {
      inputTokens: { total: usage.input, noCache: usage.input, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: usage.output, text: usage.output, reasoning: 0 },
    },
  };
}

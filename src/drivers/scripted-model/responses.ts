import { printedResult } from '../codex/results.ts';
import { type Call, callOf, type OfferedTool } from './codex-calls.ts';
import { deltasOf } from './deltas.ts';
import { type Content, type Dialect, type Entry, newId, textOf } from './dialect.ts';
import type { CheckedReply } from './script.ts';

interface InputItem {
  type?: string;
  role?: string;
  content?: Content;
  output?: Content;
  tools?: OfferedTool[];
}

interface Body {
  model: string;
  instructions?: string;
  input: Content<InputItem>;
  tools?: OfferedTool[];
}

type Item = { id: string; status: 'completed' } & (
  | { type: 'message'; role: 'assistant'; content: [{ type: 'output_text'; text: string; annotations: [] }] }
  | ({ call_id: string } & Call)
);

const INCOMPLETE_REASONS = { 'output-limit': 'max_output_tokens', refusal: 'content_filter' };

/** OpenAI's Responses API, which Codex speaks. */
export const responses: Dialect<Body> = {
  api: 'responses',

  entries: body => [{ role: 'system', text: body.instructions ?? '' }, ...itemsOf(body).flatMap(entriesOf)],

  whole: responseOf,

  *stream(reply, body) {
    const { output, usage, ...head } = responseOf(reply, body);
    yield { type: 'response.created', response: { ...head, status: 'in_progress' } };
    for (const [output_index, item] of output.entries()) {
      const place = { output_index, item_id: item.id };
      if (item.type === 'message') {
        yield { type: 'response.output_item.added', output_index, item: { ...item, content: [] } };
        for (const delta of deltasOf(item.content[0].text)) {
          yield { type: 'response.output_text.delta', ...place, content_index: 0, delta };
        }
      } else if (item.type === 'function_call') {
        yield { type: 'response.output_item.added', output_index, item: { ...item, arguments: '' } };
        yield { type: 'response.function_call_arguments.delta', ...place, delta: item.arguments };
      }
      yield { type: 'response.output_item.done', output_index, item };
    }
    yield { type: `response.${head.status}`, response: { ...head, usage } };
  },
};

function itemsOf({ input = [] }: Body): InputItem[] {
  return typeof input === 'string' ? [{ role: 'user', content: input }] : input;
}

function entriesOf({ type, role, content = [], output = '' }: InputItem): Entry[] {
  if (type?.endsWith('_call_output')) {
    const parts = typeof output === 'string' ? output : output.map(part => ({ text: readable(part.text ?? '') }));
    return [{ role: 'tool', text: textOf(parts) }];
  }
  if (role === undefined) return [];
  if (typeof content === 'string') return [{ role, text: content }];
  return content.flatMap(({ text }) => (text === undefined ? [] : { role, text }));
}

/** A command's result from code mode is JSON, in whose escapes a script would not find the output. */
function readable(text: string): string {
  const result = printedResult(text);
  return result ? `Process exited with code ${result.exitCode}\nOutput:\n${result.output}` : text;
}

function responseOf(reply: CheckedReply, body: Body) {
  const { text, usage, stop, model = body.model } = reply;
  const offered = [body, ...itemsOf(body)].flatMap(({ tools = [] }) => tools);
  const call = callOf(reply, offered, () =>
    responses
      .entries(body)
      .map(entry => entry.text)
      .join('\n'),
  );
  const output: Item[] = [];
  if (text !== undefined) {
    output.push({
      type: 'message',
      id: newId('msg'),
      status: 'completed',
      role: 'assistant',
      content: [{ type: 'output_text', text, annotations: [] }],
    });
  }
  if (call) output.push({ id: newId('fc'), status: 'completed', call_id: newId('call'), ...call });
  return {
    id: newId('resp'),
    object: 'response',
    status: stop ? 'incomplete' : 'completed',
    incomplete_details: stop && { reason: INCOMPLETE_REASONS[stop] },
    created_at: Math.floor(Date.now() / 1000),
    model,
    output,
    usage: { input_tokens: usage.input, output_tokens: usage.output, total_tokens: usage.input + usage.output },
  };
}

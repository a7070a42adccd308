import { deltasOf } from './deltas.ts';
import { callOf, type Content, type Dialect, type Entry, newId, textOf, type ToolSpec } from './dialect.ts';
import { CLAUDE_QUESTION_TOOL, readQuestions } from './questions.ts';
import type { CheckedReply } from './script.ts';

interface Body {
  model: string;
  system?: Content;
  tools?: ToolSpec[];
  messages: { role: string; content: Content<{ type: string; text?: string; content?: Content }> }[];
}

type Block = { type: 'text'; text: string } | { type: 'tool_use'; id: string; name: string; input: unknown };

const STOP_REASONS = { 'output-limit': 'max_tokens', refusal: 'refusal' };

/** Anthropic's Messages API, which Claude Code speaks. */
export const messages: Dialect<Body> = {
  api: 'messages',

  entries: body => [
    { role: 'system', text: textOf(body.system) },
    ...body.messages.flatMap(({ role, content = [] }): Entry[] => {
      if (typeof content === 'string') return [{ role, text: content }];
      return content.flatMap(block => {
        if (block.type === 'tool_result') return { role: 'tool', text: textOf(block.content) };
        return block.text === undefined ? [] : { role, text: block.text };
      });
    }),
  ],

  whole: messageOf,

  *stream(reply, body) {
    const { content, stop_reason, usage, ...head } = messageOf(reply, body);
    const opening = { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
    yield { type: 'message_start', message: opening };
    for (const [index, block] of content.entries()) {
      if (block.type === 'text') {
        yield { type: 'content_block_start', index, content_block: { ...block, text: '' } };
        for (const text of deltasOf(block.text)) {
          yield { type: 'content_block_delta', index, delta: { type: 'text_delta', text } };
        }
      } else {
        yield { type: 'content_block_start', index, content_block: { ...block, input: {} } };
        const delta = { type: 'input_json_delta', partial_json: JSON.stringify(block.input) };
        yield { type: 'content_block_delta', index, delta };
      }
      yield { type: 'content_block_stop', index };
    }
    yield { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage };
    yield { type: 'message_stop' };
  },
};

function messageOf(reply: CheckedReply, { model, tools = [] }: Body) {
  const call = claudeCallOf(reply, tools);
  const content: Block[] = [];
  if (reply.text !== undefined) content.push({ type: 'text', text: reply.text });
  if (call) content.push({ type: 'tool_use', id: newId('toolu'), ...call });
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: reply.model ?? model,
    content,
    stop_reason: reply.stop ? STOP_REASONS[reply.stop] : call ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    usage: { input_tokens: reply.usage.input, output_tokens: reply.usage.output },
  };
}

function claudeCallOf(reply: CheckedReply, tools: ToolSpec[]): { name: string; input: unknown } | undefined {
  if (reply.skill !== undefined) return { name: 'Skill', input: { skill: reply.skill } };
  if (reply.tool === undefined) return callOf(reply, tools);
  const questions = readQuestions(reply)?.map(question => ({ ...question, id: undefined }));
  if (questions) return { name: CLAUDE_QUESTION_TOOL, input: { questions } };
  return { name: reply.tool.replace(/^(.+?)\//, 'mcp__$1__'), input: reply.input ?? {} };
}

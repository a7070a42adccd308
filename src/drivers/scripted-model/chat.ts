import { deltasOf } from './deltas.ts';
import { callOf, type Content, type Dialect, newId, textOf, type ToolSpec } from './dialect.ts';
import type { CheckedReply } from './script.ts';

interface Body {
  model: string;
  messages: { role: string; content: Content | null }[];
  tools?: { function: ToolSpec }[];
}

const FINISH_REASONS = { 'output-limit': 'length', refusal: 'content_filter' };
const COPILOT_CLOCK = /^<current_datetime>[^<]*<\/current_datetime>\n\n/;

/** OpenAI's Chat Completions API, which Qwen Code and Copilot speak. */
export const chat: Dialect<Body> = {
  api: 'chat',
  lastLine: '[DONE]',

  entries: ({ messages }) =>
    messages.flatMap(({ role, content }) => {
      if (role === 'user' && Array.isArray(content)) return content.map(({ text = '' }) => ({ role, text }));
      return content || role === 'tool' ? { role, text: textOf(content ?? '').replace(COPILOT_CLOCK, '') } : [];
    }),

  whole(reply, body) {
    const { head, message, finish_reason, usage } = completionOf(reply, body);
    return { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage };
  },

  *stream(reply, body) {
    const { head, message, finish_reason, usage } = completionOf(reply, body);
    const chunk = (choice: object) => ({ ...head, choices: [{ index: 0, finish_reason: null, ...choice }] });
    yield chunk({ delta: { role: 'assistant' } });
    for (const content of deltasOf(reply.text ?? '')) yield chunk({ delta: { content } });
    if (message.tool_calls) yield chunk({ delta: { tool_calls: message.tool_calls } });
    yield { ...chunk({ delta: {}, finish_reason }), usage };
  },
};

function completionOf(reply: CheckedReply, { model: asked, tools = [] }: Body) {
  const { model = asked } = reply;
  const call = callOf(
    reply,
    tools.map(tool => tool.function),
  );
  const tool_calls = call && [
    {
      index: 0,
      id: newId('call'),
      type: 'function',
      function: { name: call.name, arguments: JSON.stringify(call.input) },
    },
  ];
  const { input, output } = reply.usage;
  return {
    head: { id: newId('chatcmpl'), object: 'chat.completion.chunk', created: Math.floor(Date.now() / 1000), model },
    message: { role: 'assistant', content: reply.text ?? null, tool_calls },
    finish_reason: reply.stop ? FINISH_REASONS[reply.stop] : call ? 'tool_calls' : 'stop',
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

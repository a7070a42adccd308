import { callOf, type Dialect, type Entry, textOf, type ToolSpec } from './dialect.ts';
import type { CheckedReply } from './script.ts';

interface Body {
  systemInstruction?: { parts: { text?: string }[] };
  contents: { role: string; parts: { text?: string; functionResponse?: { response: Record<string, unknown> } }[] }[];
  tools?: { functionDeclarations?: ToolSpec[] }[];
}

const FINISH_REASONS = { 'output-limit': 'MAX_TOKENS', refusal: 'SAFETY' };

/** Google's Gemini API, which Gemini CLI speaks. */
export const gemini: Dialect<Body> = {
  api: 'gemini',

  entries: body => [
    { role: 'system', text: textOf(body.systemInstruction?.parts) },
    ...body.contents.flatMap(({ role, parts }) =>
      parts.flatMap(({ text, functionResponse }): Entry | [] => {
        if (functionResponse) return { role: 'tool', text: Object.values(functionResponse.response).join('\n') };
        return text === undefined ? [] : { role: role === 'model' ? 'assistant' : role, text };
      }),
    ),
  ],

  whole: responseOf,
  stream: (reply, body) => [responseOf(reply, body)],
};

function responseOf(reply: CheckedReply, { tools = [] }: Body) {
  const call = callOf(
    reply,
    tools.flatMap(tool => tool.functionDeclarations ?? []),
  );
  const parts: object[] = reply.text === undefined ? [] : [{ text: reply.text }];
  if (call) parts.push({ functionCall: { name: call.name, args: call.input } });
  const { input, output } = reply.usage;
  return {
    candidates: [
      { index: 0, content: { role: 'model', parts }, finishReason: reply.stop ? FINISH_REASONS[reply.stop] : 'STOP' },
    ],
    usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output },
  };
}

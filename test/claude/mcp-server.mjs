// An MCP server with one tool, `add`.
import { createInterface } from 'node:readline';

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'notes', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: [{ name: 'add', description: 'Adds a note', inputSchema: { type: 'object' } }] }),
  'tools/call': ({ arguments: input }) =>
    input?.text === ''
      ? { content: [{ type: 'text', text: 'The note is empty' }], isError: true }
      : { content: [{ type: 'text', text: 'Noted' }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const outcome = RESULTS[method] ? { result: RESULTS[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
}

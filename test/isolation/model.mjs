/** A prompt of JSON is a tool call to make, and the answer is what the tool gave. */
export default function respond({ text, toolResults }) {
  if (!text.startsWith('{')) return 'ok';
  return toolResults.length === 0 ? JSON.parse(text) : `Got: ${toolResults[0]}`;
}

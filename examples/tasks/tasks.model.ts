import { readFileSync } from 'node:fs';
import type { Script } from 'agenttaskflow/testing';

// Writes each task's own solution, which shows that its tests can be passed.
export default (({ text, toolResults }) => {
  const [file, task] = /(\w+)\.mjs/.exec(text)!;
  if (toolResults.length > 0) return `I wrote ${file}.`;
  const solution = readFileSync(`${import.meta.dirname}/fixtures/${task}/solution/${file}`, 'utf8');
  return { exec: `cat > ${file} <<'EOF'\n${solution}EOF` };
}) satisfies Script;

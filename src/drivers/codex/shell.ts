import { orUndefined } from '../../common/error-data.ts';
import { splitWords } from '../../common/text/words.ts';

const SHELL = /(?:^|[\\/])(?:(?:ba|z|da|k|fi|pw)?sh|powershell|cmd)(?:\.exe)?$/i;
const RUNS_SCRIPT = /^(?:-l?c|-command|\/c)$/i;

/** The script in a command line such as `/bin/bash -lc 'ls | wc'`. Any other command line is given back as it is. */
export function unwrapShell(commandLine: string): string {
  const [shell = '', ...args] = wordsOf(commandLine);
  const script = args.pop();
  const isWrapped = SHELL.test(shell) && RUNS_SCRIPT.test(args.at(-1) ?? '') && args.every(arg => /^[-/]/.test(arg));
  return isWrapped && script !== undefined ? script : commandLine;
}

function wordsOf(commandLine: string): string[] {
  // Codex quotes every word of a wrapper, so a line with shell syntax is none.
  return orUndefined(() => splitWords(commandLine, { backslashEscapes: true })) ?? [];
}

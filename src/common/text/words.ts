import { ConfigError } from '../errors.ts';

/** Splits a command line as a POSIX shell would, and refuses what only a shell could do. */
export function splitWords(line: string, { backslashEscapes = process.platform !== 'win32' } = {}): string[] {
  const text = line.trim();
  const refuse = (what: string): never => {
    throw new ConfigError(
      `The command \`${text}\` has ${what}, and no shell runs it. ` +
        "Run one program at a time, or name a shell yourself: sh -c '…'.",
    );
  };
  if (/^\w+=/.test(text)) refuse('a variable before the program');
  // On Windows a backslash is part of a path.
  const escape = backslashEscapes ? '\\' : undefined;
  const words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  for (let at = 0; at < text.length; at++) {
    const char = text[at]!;
    const next = text[at + 1] ?? '';
    if (char === quote) {
      quote = undefined;
    } else if (quote === "'") {
      word += char;
    } else if (char === escape && next && (!quote || '"\\$`'.includes(next))) {
      if (text[++at] !== '\n') word = (word ?? '') + next;
    } else if (char === '`' || (char === '$' && /[\w{(?@*]/.test(next)) || (!quote && /[|&;<>()\n]/.test(char))) {
      refuse(char === '\n' ? 'a line break' : `the shell operator "${char}"`);
    } else if (!quote && (char === '"' || char === "'")) {
      quote = char;
      word ??= '';
    } else if (!quote && /[ \t\r]/.test(char)) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else {
      word = (word ?? '') + char;
    }
  }
  if (quote) throw new ConfigError(`The command \`${text}\` opens a ${quote} that it doesn't close.`);
  return word === undefined ? words : [...words, word];
}

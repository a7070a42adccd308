import { type ShellCall, ShellScript, type Span, type Word } from './shell-calls.ts';

/** Text in a command that the shell doesn't run, and the program that gets it. */
interface Mention {
  span: Span;
  program: string;
  /** The program may read what it names: a variable, or a file. */
  mayBeRead?: boolean;
}

/** Programs whose every argument is only text. */
const TAKES_TEXT = /^(?:echo|printf|[efz]?grep|rg|ag|ack|:|true|false|which|type|whereis|man|test|\[\[?)$/;
/** Programs whose arguments with a space in them are only text, such as a commit message. */
const TAKES_PHRASES = /^(?:git|gh|sed|g?awk|jq|cat|ls|head|tail|touch|tee|export|local|declare|alias|for)$/;
/** Programs that run nothing of what they read, from a pipe or from a file. */
const ONLY_READS =
  /^(?:git|gh|sed|g?awk|jq|cat|ls|head|tail|tee|wc|sort|uniq|cut|tr|nl|diff|(?:apply_)?patch|cd|mkdir|touch|chmod|done|fi|\})$/;
/** With such an argument, git or awk runs the text that it is given. */
const RUNS_PHRASES = /^(?:--exec\b|-x$|foreach$|bisect$|filter-branch$|['"]?alias\.)|\bsystem ?\(/;
const TAKES_MESSAGE = /^(?:-[a-z]*m|--(?:message|title|body))$/;
/** A file name may have spaces too. */
const PATH = /^['"]?(?:~|\.{0,2})\/|\.\w+['"]?$/;
/** Nothing runs what is written there. */
const INERT_OUTPUT = /^(?:\d|-|\/dev\/\w+)$|\.(?:md|txt|log)['"]?$/;
const SEARCHES = /^(?:[efz]?grep|rg|ag|ack)$/;
const SHELL = /^(?:(?:ba|z|da|k)?sh|eval)$/;
/** Programs that may run text from elsewhere in the command, as in `echo … | sh`. */
const MAY_RUN_TEXT =
  /^(?:(?:ba|z|da|k)?sh|eval|source|\.|xargs|ssh|node|python[\d.]*|perl|ruby)$|^"?(?:\$|`|\.\.?\/|\/tmp\/)/;
/** Words that come before the program. */
const PREFIX =
  /^(?:[!{]|if|then|elif|else|while|until|do|time|timeout|sudo|env|command|builtin|exec|nohup|nice|xargs|-.*|\d+\w?)$/;
const ASSIGNMENT = /^\w+=/;

/** Whether `command` runs something that `pattern` matches, and doesn't only mention it. */
export function runs(
  command: string,
  pattern: string | RegExp,
  isMention: (mention: Mention) => boolean = () => true,
): boolean {
  const matches = matchesIn(command, pattern);
  if (matches.length === 0) return false;
  const mentions = mentionsIn(command, new ShellScript(command)).filter(isMention);
  const patternWords = (typeof pattern === 'string' ? pattern : pattern.source.replace(/\\[a-z]/gi, ' ')).split(/\W+/);
  // `grep TODO` is a run of grep, so a match may go on into the arguments of a program that the pattern names.
  const isRun = ([from, to]: Span): boolean =>
    mentions.every(({ span: [start, end], program }) => {
      const overlaps = start < to && from < end;
      return !overlaps || (command.slice(from, start).trim() !== '' && patternWords.includes(program));
    });
  return matches.some(isRun) || matchesIn(withoutMentions(command, mentions), pattern).length > 0;
}

/** As `runs`, but a mention counts where the command could run it, or reads what it names. */
export function mayRun(command: string, pattern: string | RegExp): boolean {
  if (matchesIn(command, pattern).length === 0) return false;
  const mayRunText = ({ words }: ShellCall): boolean =>
    words
      .slice(0, programIndex(words) + 1 || undefined)
      .some(word => MAY_RUN_TEXT.test(word.source) || MAY_RUN_TEXT.test(nameOf(word)));
  const { calls } = new ShellScript(command);
  return calls.some(mayRunText) || handsOnText(calls) || runs(command, pattern, ({ mayBeRead }) => !mayBeRead);
}

/** Whether a program that could act on text, such as `psql` or `make`, gets some as its input or in a new file. */
function handsOnText(calls: ShellCall[]): boolean {
  let hasWritten = false;
  return calls.some(({ words, inputs, outputs, isPiped }) => {
    const word = words[programIndex(words)];
    const program = word ? nameOf(word) : '';
    if (!TAKES_TEXT.test(program) && !ONLY_READS.test(program))
      return isPiped || inputs.length > 0 || (hasWritten && program !== '');
    const files = program === 'tee' ? words.slice(words.indexOf(word!) + 1) : [];
    hasWritten ||= [...outputs, ...files].some(({ source }) => !INERT_OUTPUT.test(source));
    return false;
  });
}

function mentionsIn(command: string, script: ShellScript): Mention[] {
  const inScript = (start: number, end: number): Mention[] => mentionsIn(command, new ShellScript(command, start, end));
  const inCall = ({ words, inputs }: ShellCall): Mention[] => {
    const index = programIndex(words);
    const args = index < 0 ? [] : words.slice(index + 1);
    const program = index < 0 ? '' : nameOf(words[index]!);
    const isPhrase = ({ source }: Word): boolean => /\s/.test(source);
    const files = SEARCHES.test(program) ? args.filter(arg => !arg.source.startsWith('-')).slice(1) : [];
    const mention = (word: Word): Mention[] => {
      const isFile = TAKES_TEXT.test(program)
        ? files.includes(word) && (!isPhrase(word) || PATH.test(word.source))
        : PATH.test(word.source) && !TAKES_MESSAGE.test(args[args.indexOf(word) - 1]?.source ?? '');
      const mayBeRead = args.includes(word) && (/^[^']*\$[{\w]/.test(word.source) || isFile);
      return word.spans.map(span => ({ span, program, mayBeRead }));
    };

    if (SHELL.test(program)) {
      return [...args.filter(isPhrase), ...inputs].flatMap(({ source, start }) => {
        const quote = /^(['"]).*\1$/s.test(source) ? 1 : 0;
        return source.length > quote ? inScript(start + quote, start + source.length - quote) : [];
      });
    }
    const isLookup = words[index - 1]?.source === '-v' && words[index - 2]?.source === 'command';
    if (isLookup) return words[index]!.spans.map(span => ({ span, program: 'command' }));
    const takesText = TAKES_TEXT.test(program) || (program === 'git' && args[0]?.source === 'grep');
    const texts = takesText
      ? args.slice(program === 'git' ? 1 : 0)
      : TAKES_PHRASES.test(program) && !args.some(({ source }) => RUNS_PHRASES.test(source))
        ? args.filter(isPhrase)
        : [];
    const values = words.slice(0, index < 0 ? undefined : index).filter(isPhrase);
    return [...values, ...texts, ...inputs].flatMap(mention);
  };
  return [...script.comments.map(span => ({ span, program: '#' })), ...script.calls.flatMap(inCall)];
}

function programIndex(words: Word[]): number {
  return words.findIndex(({ source }) => !PREFIX.test(source) && !ASSIGNMENT.test(source));
}

function nameOf({ source }: Word): string {
  return source.slice(source.lastIndexOf('/') + 1).replace(/['"\\]/g, '');
}

function withoutMentions(command: string, mentions: Mention[]): string {
  const characters = command.split('');
  for (const { span } of mentions) characters.fill('\0', ...span);
  return characters.join('');
}

function matchesIn(text: string, pattern: string | RegExp): Span[] {
  const { source, flags } =
    typeof pattern === 'string' ? { source: pattern.replace(/\W/g, '\\$&'), flags: '' } : pattern;
  const everywhere = new RegExp(source, `${flags.replace(/[gy]/g, '')}g`);
  return Array.from(text.matchAll(everywhere), ({ index, 0: found }) => [index, index + found.length]);
}

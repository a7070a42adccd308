import picomatch from 'picomatch';
import type {} from 'vitest';
import type { Change, Command, StepEvidence } from '../src/shared/steps.ts';
import { plural, truncate } from '../src/shared/text/format.ts';
import { plainLine, plainText } from '../src/shared/text/plain.ts';

type Globs = string | readonly string[];

/** Each takes `step.last`, another entry of `step.history`, or `step` itself for the whole flow. */
export interface FlowMatchers {
  /** The agent ran a command that contains the text or matches the pattern. One that was refused or blocked counts. */
  toHaveRun(command: string | RegExp): void;
  /** The agent called this tool, which for an MCP tool is `server/tool`. */
  toHaveUsedTool(name: string | RegExp): void;
  /** The agent added, edited, deleted or renamed a matching file. Without a glob, any file. */
  toHaveChanged(globs?: Globs): void;
  /** The agent changed at least one file, and none but matching ones. A rename counts under both of its names. */
  toHaveChangedOnly(globs: Globs, ...more: string[]): void;
}

declare module 'vitest' {
  // Without type parameters, which differ between Vitest 4 and 5.
  interface Matchers extends FlowMatchers {}
}

interface Verdict {
  pass: boolean;
  message: () => string;
}

const MAX_LISTED = 30;

export const matchers = {
  toHaveRun(received: unknown, expected: string | RegExp): Verdict {
    requirePattern('toHaveRun', expected);
    const commands = stepsOf('toHaveRun', received).flatMap(step => step.commands);
    const found = commands.filter(({ command }) =>
      typeof expected === 'string' ? command.includes(expected) : command.search(expected) !== -1,
    );
    const pass = found.length > 0;
    return verdict(pass, `to have run ${show(expected)}`, () =>
      list('It ran', 'command', pass ? found : commands, showCommand),
    );
  },

  toHaveUsedTool(received: unknown, expected: string | RegExp): Verdict {
    requirePattern('toHaveUsedTool', expected);
    const names = [...new Set(stepsOf('toHaveUsedTool', received).flatMap(step => step.tools.map(tool => tool.name)))];
    const pass = names.some(name => (typeof expected === 'string' ? name === expected : name.search(expected) !== -1));
    return verdict(pass, `to have used the tool ${show(expected)}`, () => list('It used', 'tool', names, String));
  },

  toHaveChanged(received: unknown, ...globs: (Globs | undefined)[]): Verdict {
    const matches = globs.length === 0 ? () => true : matcherOf('toHaveChanged', globs);
    const steps = stepsOf('toHaveChanged', received);
    const changes = steps.flatMap(step => step.changes);
    const found = changes.filter(change => pathsOf(change).some(matches));
    const pass = found.length > 0;
    return verdict(pass, `to have changed ${globs.flat().map(show).join(', ') || 'a file'}`, () =>
      describeChanges('It changed', pass ? found : changes, steps),
    );
  },

  toHaveChangedOnly(received: unknown, ...globs: Globs[]): Verdict {
    const matches = matcherOf('toHaveChangedOnly', globs);
    const steps = stepsOf('toHaveChangedOnly', received);
    const changes = steps.flatMap(step => step.changes);
    const others = changes.filter(change => !pathsOf(change).every(matches));
    return verdict(
      changes.length > 0 && others.length === 0,
      `to have changed only ${globs.flat().map(show).join(', ')}`,
      () =>
        others.length > 0
          ? describeChanges('Outside of that, it changed', others, steps)
          : describeChanges('It changed', changes, steps),
    );
  },
};

/** Misuse throws, where returning `pass: false` would turn green under `.not`. So do the getters of what wasn't tracked. */
function stepsOf(matcher: string, received: unknown): readonly StepEvidence[] {
  const isObject = Object(received) === received;
  if (isObject && 'corrections' in (received as object)) return [received as StepEvidence];
  const steps: unknown = Array.isArray(received) ? received : isObject && (received as { history?: unknown }).history;
  if (!Array.isArray(steps)) {
    throw new TypeError(
      `${matcher} takes step or step.last, as in expect(step.last).${matcher}(…), and got ${show(received)}.`,
    );
  }
  if (steps.length === 0) throw new Error(`${matcher} has nothing to check: the agent has taken no step yet.`);
  return steps.flatMap(step => stepsOf(matcher, step));
}

function requirePattern(matcher: string, expected: unknown): void {
  if (expected instanceof RegExp || (typeof expected === 'string' && expected !== '')) return;
  throw new TypeError(`${matcher} needs some text or a RegExp, and got ${show(expected)}.`);
}

/** A folder's name stands for what is in it, and a glob that starts with `!` takes files away from the others. */
function matcherOf(matcher: string, given: (Globs | undefined)[]): (path: string) => boolean {
  const globs = given.flat();
  if (globs.length === 0 || !globs.every(isRelativeGlob)) {
    throw new TypeError(
      `${matcher} needs globs relative to step.cwd, such as "src/**", and got ${globs.map(show).join(', ') || 'none'}.`,
    );
  }
  const isNegated = (glob: string): boolean => /^!(?!\()/.test(glob);
  const wanted = globs.filter(glob => !isNegated(glob)).map(compile);
  const unwanted = globs.filter(isNegated).map(glob => compile(glob.slice(1)));
  return path => (wanted.length === 0 || wanted.some(test => test(path))) && !unwanted.some(test => test(path));
}

function isRelativeGlob(glob: unknown): glob is string {
  return typeof glob === 'string' && !/^!?(?:$|\/|\w:[/\\])/.test(glob);
}

function compile(glob: string): (path: string) => boolean {
  const plain = glob.normalize().replace(/^\.\/|\/$/g, '');
  if (plain === '' || plain === '.' || plain === '**' || plain === '**/*') return () => true;
  const isFolder = glob.endsWith('/') || !/[*?]/.test(plain.slice(plain.lastIndexOf('/') + 1));
  // Web frameworks name folders `(shop)` and `[user-id]`, so brackets also match as they are.
  const forms = [plain, plain.replace(/[()[\]]/g, '\\$&')].flatMap(form => (isFolder ? [form, `${form}/**`] : form));
  const test = picomatch(forms, { dot: true, windows: false, flags: 's' });
  // `**` never climbs, yet a glob that starts with it means any file, one above step.cwd too.
  return path => test((plain.startsWith('**/') ? path.replace(/^(?:\.\.\/)+/, '') : path).normalize());
}

function pathsOf({ path, from }: Change): string[] {
  return from === undefined ? [path] : [from, path];
}

function verdict(pass: boolean, expectation: string, facts: () => string): Verdict {
  return { pass, message: () => `Expected the agent ${pass ? 'not ' : ''}${expectation}.\n${facts()}` };
}

function describeChanges(lead: string, changes: Change[], steps: readonly StepEvidence[]): string {
  if (changes.length === 0) return `It changed no file. It said: ${truncate(plainLine(steps.at(-1)!.text), 300)}`;
  const lines = list(lead, 'file', changes, change => `${change.kind} ${pathsOf(change).join(' → ')}`);
  const sections = steps.flatMap(step => step.diff.split(/^(?=diff --git )/m));
  const shown = changes.slice(0, MAX_LISTED);
  const diff = sections.filter(section => shown.some(({ path }) => section.split('\n', 1)[0]!.endsWith(` b/${path}`)));
  return `${lines}\n\n${truncate(plainText(diff.join('')), 3000)}`.trimEnd();
}

function list<T>(lead: string, noun: string, items: readonly T[], describe: (item: T) => string): string {
  if (items.length === 0) return `${lead} no ${noun}.`;
  const lines = items.slice(0, MAX_LISTED).map(item => truncate(plainLine(describe(item)), 300));
  if (items.length > MAX_LISTED) lines.push(`and ${items.length - MAX_LISTED} more`);
  return [`${lead} ${plural(items.length, noun)}:`, ...lines].join('\n  ');
}

function showCommand({ command, exitCode, refused }: Command): string {
  return `${truncate(command, 250)} (${refused ? 'refused' : exitCode === null ? 'did not end' : `exit code ${exitCode}`})`;
}

function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(truncate(value, 200));
  return value instanceof RegExp || Object(value) !== value ? String(value) : Object.prototype.toString.call(value);
}

import { inspect } from 'node:util';
import type { MatcherState } from 'vitest';
import { isPlainObject } from '../../src/common/json.ts';
import type { Command, EvidenceGap, StepEvidence, ToolUse } from '../../src/common/steps.ts';
import { truncate } from '../../src/common/text/format.ts';
import { mayRun, runs } from './mentions.ts';
import { list, show, stepsOf, type MatcherResult, resultOf } from './result.ts';

type Pattern = string | RegExp;
type Call = Pick<ToolUse, 'name' | 'input' | 'ok'>;

export interface ToolCallFilter {
  /** Matched as by `toMatchObject`, and a RegExp matches a string. The input of `'shell'` is `{ command }`. */
  input?: unknown;
  /** Whether the call succeeded. */
  ok?: boolean;
}

const SHELL = 'shell';

export const callMatchers = {
  toHaveRun(this: MatcherState, received: unknown, expected: Pattern): MatcherResult {
    requirePattern('toHaveRun', expected);
    const steps = stepsOf('toHaveRun', received);
    const commands = steps.flatMap(step => step.commands);
    const found = commands.filter(({ command, refused }) =>
      this.isNot ? mayRun(command, expected) : !refused && runs(command, expected),
    );
    const pass = found.length > 0;
    const isNamed = commands.some(({ command }) =>
      typeof expected === 'string' ? command.includes(expected) : command.search(expected) !== -1,
    );
    const hint =
      !pass && isNamed ? '\nA refused command is no run, and neither is text that a command only mentions.' : '';
    return resultDespite(gapsOf(steps, 'commands'), this, pass, `to have run ${show(expected)}`, () =>
      list('It ran', 'command', pass ? found : commands, showCommand).concat(hint),
    );
  },

  toHaveUsedTool(this: MatcherState, received: unknown, expected: Pattern, filter: ToolCallFilter = {}): MatcherResult {
    requirePattern('toHaveUsedTool', expected);
    requireFilter(expected, filter);
    const steps = stepsOf('toHaveUsedTool', received);
    const gaps = gapsOf(steps, expected === SHELL ? 'commands' : 'tools').filter(
      ({ name: server }) => server === undefined || mayStartWith(expected, `${server}/`),
    );
    // A call to a server that never started reached no tool.
    const tools = steps
      .flatMap(step => step.tools)
      .filter(call => filter.ok === false || !gaps.some(gap => call.name.startsWith(`${gap.name}/`)) || call.ok);
    const named: Call[] = tools.filter(({ name }) => isToolMatch(name, expected));
    // Each provider has its own names for the shell, and all of them report its commands.
    const shellCalls = expected === SHELL ? steps.flatMap(step => step.commands).map(asShellCall) : [];
    const calls = shellCalls.length > 0 ? shellCalls : named;

    const testers = [matchesText, ...this.customTesters, this.utils.iterableEquality, this.utils.subsetEquality];
    const found = calls.filter(
      call =>
        (filter.input === undefined || this.equals(call.input, filter.input, testers)) &&
        (filter.ok === undefined || call.ok === filter.ok),
    );
    const pass = found.length > 0;
    if (this.isNot && calls.length === 0) requireExactName(expected, tools);
    const isFiltered = filter.input !== undefined || filter.ok !== undefined;
    const expectation = `to have used the tool ${show(expected)}${isFiltered ? ` with ${showValue(filter)}` : ''}`;
    return resultDespite(gaps, this, pass, expectation, () =>
      isFiltered && calls.length > 0
        ? list('It made', 'such call', pass ? found : calls, showCall)
        : list('It used', 'tool', [...new Set(tools.map(tool => tool.name))], String),
    );
  },

  toHaveUsedSkill(this: MatcherState, received: unknown, expected: Pattern): MatcherResult {
    requirePattern('toHaveUsedSkill', expected);
    const steps = stepsOf('toHaveUsedSkill', received);
    const names = [...new Set(steps.flatMap(step => step.skills.map(skill => skill.name)))];
    const pass = names.some(name => isMatch(name, expected));
    const gaps = gapsOf(steps, 'skills').filter(({ name }) => name === undefined || isMatch(name, expected));
    return resultDespite(gaps, this, pass, `to have used the skill ${show(expected)}`, () =>
      list('It loaded', 'skill', names, String),
    );
  },
};

function gapsOf(steps: readonly StepEvidence[], of: EvidenceGap['of']): EvidenceGap[] {
  return steps.flatMap(step => step.gaps ?? []).filter(gap => gap.of === of);
}

/** Where the evidence has gaps, finding nothing proves nothing, so `.not` fails too. */
function resultDespite(
  gaps: EvidenceGap[],
  { isNot }: MatcherState,
  pass: boolean,
  expectation: string,
  facts: () => string,
): MatcherResult {
  if (pass || gaps.length === 0) return resultOf(pass, expectation, facts);
  const reasons = [...new Set(gaps.map(gap => gap.reason))].join('\n');
  if (!isNot) return resultOf(false, expectation, () => `${facts()}\n${reasons}`);
  return resultOf(true, expectation, () => `The evidence can't show that: ${reasons}`);
}

function requirePattern(matcher: string, expected: unknown): void {
  if (expected instanceof RegExp || (typeof expected === 'string' && expected !== '')) return;
  throw new TypeError(`${matcher} needs some text or a RegExp, and got ${show(expected)}.`);
}

/** A filter that could never match would make `.not` pass. */
function requireFilter(name: Pattern, filter: unknown): void {
  const hasOnly = (value: unknown, ...keys: string[]): value is Record<string, unknown> =>
    isPlainObject(value) && Object.keys(value).every(key => keys.includes(key));
  if (!hasOnly(filter, 'input', 'ok') || !['boolean', 'undefined'].includes(typeof filter.ok)) {
    throw new TypeError(`toHaveUsedTool takes { input, ok } after the name, and got ${showValue(filter)}.`);
  }
  const { input = {} } = filter;
  if (name === SHELL && !hasOnly(input, 'command') && !('asymmetricMatch' in Object(input))) {
    throw new TypeError(`The input of the tool "shell" is { command }, and toHaveUsedTool got ${showValue(input)}.`);
  }
}

/** Under `.not`, another spelling of a tool's name would pass although the tool was used. */
function requireExactName(expected: Pattern, calls: Call[]): void {
  if (typeof expected !== 'string') return;
  const loose = (name: string): string =>
    name
      .replace(/^mcp__(.+?)__/, '$1/')
      .replace(/[-_. ]/g, '')
      .toLowerCase();
  const used = calls.map(({ name }) => name).find(name => `/${loose(name)}`.endsWith(`/${loose(expected)}`));
  if (used !== undefined && used !== expected)
    throw new Error(
      `No tool is named ${show(expected)}, but the agent used ${show(used)}. Name that one, or use a RegExp that matches whole names.`,
    );
}

/** Of some MCP calls, such as one that a hook blocked, Codex gives only the model's name, with `_` for a hyphen or a dot. */
function isToolMatch(name: string, expected: Pattern): boolean {
  if (!name.includes('/')) return isMatch(name, expected);
  if (typeof expected === 'string') return name === expected || name === expected.replace(/[^\w/]/g, '_');
  const hyphenated = [/_(?=.*\/)/g, /_/g].map(part => name.replace(part, '-'));
  return [name, ...hyphenated].some(spelling => isMatch(spelling, expected));
}

function isMatch(name: string, expected: Pattern): boolean {
  return typeof expected === 'string' ? name === expected : name.search(expected) !== -1;
}

/** Whether `pattern` could match a name with this prefix. Only a RegExp that starts with `^` and a word rules one out. */
function mayStartWith(pattern: Pattern, prefix: string): boolean {
  if (typeof pattern === 'string') return pattern.startsWith(prefix);
  const start = pattern.source.includes('|') ? '' : (/^\^([\w-]*)(?![?*{])/.exec(pattern.source)?.[1] ?? '');
  return prefix.toLowerCase().startsWith(start.toLowerCase());
}

function matchesText(actual: unknown, expected: unknown): boolean | undefined {
  return typeof actual === 'string' && expected instanceof RegExp ? actual.search(expected) !== -1 : undefined;
}

function asShellCall(command: Command): Call {
  // A spread would lose the getter with which an unknown `ok` throws.
  const call = { name: SHELL, input: { command: command.command } };
  return Object.defineProperties(call, Object.getOwnPropertyDescriptors(command)) as Call;
}

function showCall(call: Call): string {
  const outcome = Object.keys(call).includes('ok') ? ` (${call.ok ? 'succeeded' : 'did not succeed'})` : '';
  return `${call.name} ${showValue(call.input)}${outcome}`;
}

function showCommand({ command, exitCode, refused }: Command): string {
  return `${truncate(command, 250)} (${refused ? 'refused' : exitCode === null ? 'no exit code' : `exit code ${exitCode}`})`;
}

function showValue(value: unknown): string {
  return truncate(inspect(value, { breakLength: Infinity, depth: 4 }), 200);
}

// What the agent is told: the commit's message and the names that its tests need, and nothing of the fix.
import { posix } from 'node:path';
import type { Repository } from '../workspace/git.ts';
import { seenFrom } from '../workspace/paths.ts';
import { type ChangedFile, type Commit, addedLines } from './commits.ts';
import { signaturesIn } from './signatures.ts';
import { isSource, isTest } from './test-files.ts';

/** A shorter line of code, such as `}` or `else:`, gives nothing away. */
const MIN_FIX_LINE_LENGTH = 6;
const MIN_WORDS = 5;
const MAX_PARSED_BYTES = 1024 * 1024;
const TRAILER = /^(?:[\w-]+-by|change-id|cc|pr-url|reviewed-on): |^\(cherry picked from |^-{5,}$/i;
const CONVENTIONAL_PREFIX = /^\w+(?:\([^)]*\))?!?: */;
const ISSUE_NUMBER = /\s*\((?:\w+ )?#\d+\)/g;
/** An agent has the network, and could read the fix there. */
const LINK_TO_CHANGE = /https?:\/\/\S*?\/(?:pulls?|pull-requests|merge_requests|commits?|compare|\+)\/[^\s)>\]]*/g;
const DEFAULT_VALUE = /\s*=(?!>)(?:"[^"]*"|'[^']*'|\([^()]*\)|\[[^\]]*\]|\{[^{}]*\}|[^,)])*/g;
const HAS_OPERATION = /\s[-+*/%=<>&|?!]+\s|\(.+\)/;

/** What is known of a commit's change. */
export interface Facts {
  /** The lines that it adds to the source, in the form of `squeeze`. */
  fixLines: string[];
  /** The lines that it adds to the tests. */
  newTests: string;
  /** One line for each new thing that the tests use. */
  needs: string[];
}

export async function readFacts(repository: Repository, commit: Commit): Promise<Facts> {
  const sources = commit.files.filter(({ path }) => isSource(path));
  const tests = commit.files.filter(({ path }) => isTest(path));
  const fixLines = (await addedLines(repository, commit, sources))
    .map(squeeze)
    .filter(line => line.length >= MIN_FIX_LINE_LENGTH && /\w/.test(line) && /\W/.test(line));
  const newTests = (await addedLines(repository, commit, tests)).join('\n');
  const words = new Set(newTests.match(/[\p{L}\p{N}_$]+/gu));
  const needs: string[] = [];
  for (const file of sources.filter(({ isDeleted }) => !isDeleted)) {
    needs.push(...(await needsIn(repository, commit, file, { words, newTests })));
  }
  return { fixLines: [...new Set(fixLines)], newTests, needs };
}

async function needsIn(
  repository: Repository,
  commit: Commit,
  { path, from }: ChangedFile,
  { words, newTests }: { words: Set<string>; newTests: string },
): Promise<string[]> {
  const declared = async (revision: string, file: string | undefined): Promise<Map<string, string>> => {
    const source = file === undefined ? '' : await repository.text(['cat-file', 'blob', `${revision}:${file}`]);
    return signaturesIn(source.length > MAX_PARSED_BYTES ? '' : source);
  };
  const [before, after] = [await declared(commit.parents[0]!, from), await declared(commit.id, path)];
  const shown = seenFrom(repository.subfolder, path);
  // A class is called by its own name, and not by its constructor's.
  const isUsed = (name: string): boolean => words.has(name) || /^(?:constructor|__init__)$/.test(name);
  const needs = [...after]
    .filter(([name, signature]) => isUsed(name) && !isCalledAlike(before.get(name), signature))
    .map(([, signature]) => `${signature}, in ${shown}`);
  if (from === path || !newTests.includes(posix.parse(path).name)) return needs;
  if (from !== undefined) return [`${shown}, moved from ${seenFrom(repository.subfolder, from)}`, ...needs];
  return needs.length > 0 ? needs : [`the new file ${shown}`];
}

/** A test needs no word of a default value, and a changed one is often the whole fix. */
function isCalledAlike(before: string | undefined, after: string): boolean {
  return before?.replace(DEFAULT_VALUE, '') === after.replace(DEFAULT_VALUE, '');
}

/** A commit's message without its trailers, issue numbers and links to changes. */
export function cleanMessage(message: string): string {
  const lines = message.split(/\r?\n/).filter(line => !TRAILER.test(line));
  return lines.join('\n').replace(ISSUE_NUMBER, '').replace(LINK_TO_CHANGE, '…');
}

/** Cuts out each line of the fix that a text quotes, however it is spaced, and each expression in backticks that it has. */
export function withoutFix(text: string, { fixLines }: Facts): string {
  const positions = [...text.matchAll(/\S/g)].map(({ index }) => index);
  const squeezed = text.replace(/\s+/g, '');
  const isCut = new Uint8Array(text.length);
  for (const line of fixLines) {
    for (let at = squeezed.indexOf(line); at >= 0; at = squeezed.indexOf(line, at + 1)) {
      isCut.fill(1, positions[at], positions[at + line.length - 1]! + 1);
    }
  }
  const givesAway = (code: string): boolean =>
    HAS_OPERATION.test(code) && fixLines.some(line => line.includes(squeeze(code)) && !isDeclarationOf(code, line));
  for (const { 1: code, index } of text.matchAll(/`([^`\n]+)`/g)) {
    if (givesAway(code!)) isCut.fill(1, index + 1, index + 1 + code!.length);
  }
  return text
    .replace(/[^]/g, (char, index: number) => (!isCut[index] ? char : isCut[index - 1] ? '' : '…'))
    .replace(/^[ \t+-]*…[;,{:]?[ \t]*$/gm, '')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

function isDeclarationOf(code: string, line: string): boolean {
  return /^(?:export|async)*(?:function|def|fn|func)/.test(line) && line.endsWith(squeeze(code));
}

/** Without spaces, and without the punctuation that a quotation would drop. */
function squeeze(code: string): string {
  return code.replace(/\s+/g, '').replace(/[;,{:]+$/, '');
}

/** Whether a description says too little for anyone to do the work. */
export function isThin(description: string): boolean {
  const words = description.replace(CONVENTIONAL_PREFIX, '').match(/\p{Script=Han}|\p{L}[\p{L}\p{N}']*/gu) ?? [];
  return words.length < MIN_WORDS;
}

export function toPrompt(description: string, { needs }: Facts): string {
  const names = needs.length > 0 ? [`Tests will use these:\n${needs.map(need => `- ${need}`).join('\n')}`] : [];
  return ['Make this change in the repository.', description, ...names].filter(Boolean).join('\n\n');
}

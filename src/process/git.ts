import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Environment } from '../common/options.ts';
import { childEnv } from './env.ts';

/** Runs a git command that only reads, and gives its output in the parts that `-z` separates. */
export async function gitOutput(cwd: string, args: string[], env: Environment = process.env): Promise<string[]> {
  const options = { cwd, env: childEnv(env, { GIT_OPTIONAL_LOCKS: '0' }), maxBuffer: Infinity };
  const { stdout } = await promisify(execFile)('git', ['-c', 'core.fsmonitor=', ...args], options);
  return stdout.split('\0').filter(Boolean);
}

const KINDS: Partial<Record<string, IndexEntry['kind']>> = { 120000: 'link', 160000: 'submodule' };

export interface IndexEntry {
  path: string;
  kind: 'file' | 'link' | 'submodule';
  /** With the mode and the content's hash. */
  row: string;
}

/** Reads a row of `git ls-files --stage`. */
export function toIndexEntry(row: string): IndexEntry {
  return { path: row.slice(row.indexOf('\t') + 1), kind: KINDS[row.slice(0, row.indexOf(' '))] ?? 'file', row };
}

/** The folders that may be repositories of their own. `untracked` is from `git ls-files --others`. */
export function nestedRepositories(index: readonly IndexEntry[], untracked: readonly string[]): string[] {
  return [
    ...index.flatMap(({ kind, path }) => (kind === 'submodule' ? path : [])),
    ...untracked.flatMap(path => (path.endsWith('/') ? path.slice(0, -1) : [])),
  ];
}

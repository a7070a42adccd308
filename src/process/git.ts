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

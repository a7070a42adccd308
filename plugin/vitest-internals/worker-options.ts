// The flags and variables that Vitest starts a worker with. A wrong guess costs time and nothing else.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { isDeepStrictEqual } from 'node:util';
import type { PoolOptions } from 'vitest/node';

export type WorkerOptions = Pick<PoolOptions, 'env' | 'execArgv'>;

/** Vitest and Vite set these later, and nothing reads them while a thread starts. */
const SET_LATER = new Set(['VITEST_MODE', 'BASE_URL', 'MODE', 'DEV', 'PROD', 'SSR']);

/** What they will be unless the configuration or `globalSetup` changes them. */
export function usualWorkerOptions(): WorkerOptions {
  const vitest = dirname(createRequire(import.meta.url).resolve('vitest/package.json'));
  const suppressWarnings = join(vitest, 'suppress-warnings.cjs').replaceAll('\\', '/');
  const conditions = ['node', 'development'].flatMap(name => ['--conditions', name]);
  return {
    execArgv: ['--experimental-import-meta-resolve', '--require', suppressWarnings, ...conditions],
    env: { ...process.env, FORCE_TTY: isatty(1) ? 'true' : '' },
  };
}

/** Whether a thread comes out of its start the same with either. */
export function startAlike(a: WorkerOptions, b: WorkerOptions): boolean {
  const names = Object.keys({ ...a.env, ...b.env }).filter(name => !SET_LATER.has(name));
  return isDeepStrictEqual(a.execArgv, b.execArgv) && names.every(name => a.env[name] === b.env[name]);
}

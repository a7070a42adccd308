import { constants } from 'node:os';
import { basename, delimiter, resolve } from 'node:path';
import { ExecError } from '../common/errors.ts';
import type { Launcher } from '../common/launcher.ts';
import type { Environment } from '../common/options.ts';
import type { ExecResult } from '../common/steps.ts';
import { Child, type ChildOptions } from './child.ts';
import { directLauncher } from './direct.ts';
import { MAX_OUTPUT_BYTES } from './limits.ts';

export interface ProgramOptions {
  /** Without one, the program runs directly on this machine. */
  launcher?: Launcher;
  cwd: string;
  /** The whole environment, from `childEnv`. */
  env: Environment;
  keepsDaemons?: ChildOptions['keepsDaemons'];
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Written to stdin, which is closed in any case. */
  input?: string | Uint8Array;
  /** Gets all of the output as it comes, in fragments. */
  onOutput?(text: string, stream: 'stdout' | 'stderr'): void;
}

export interface ProgramResult extends ExecResult {
  /** What ended it, in which case `exitCode` is 128 plus the signal's number, as in a shell. */
  signal: NodeJS.Signals | null;
  /** It was stopped for taking too long. Its exit code may still be 0. */
  timedOut: boolean;
  /** A stream was longer than `MAX_OUTPUT_BYTES`, and only its end is here. */
  truncated: boolean;
}

/**
 * Runs a program to its end, without a shell, and leaves nothing of it running.
 * Rejects with an `ExecError` when it can't start, and with the reason of `signal` when that fires.
 */
export async function runProgram(
  command: string,
  args: readonly string[],
  options: ProgramOptions,
): Promise<ProgramResult> {
  const { launcher = directLauncher, cwd, env, signal, timeoutMs, input } = options;
  signal?.throwIfAborted();
  const stdout = new OutputTail(options.onOutput && (text => options.onOutput?.(text, 'stdout')));
  const stderr = new OutputTail(options.onOutput && (text => options.onOutput?.(text, 'stderr')));
  const child = new Child({
    launcher,
    argv: [command, ...args],
    keepsDaemons: options.keepsDaemons,
    cwd,
    env,
    onStdout: chunk => stdout.add(chunk),
    onStderr: chunk => stderr.add(chunk),
  });
  if (input !== undefined) child.write(input);
  child.endInput();

  let timedOut = false;
  const stop = (): void => void child.stop();
  const expire = (): void => {
    timedOut = true;
    stop();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, Math.min(timeoutMs, 2 ** 31 - 1));
  signal?.addEventListener('abort', stop);
  const end = await child.ended;
  clearTimeout(timer);
  signal?.removeEventListener('abort', stop);
  signal?.throwIfAborted();

  switch (end.type) {
    case 'no-folder':
      throw new ExecError(`"${command}" could not be started, because the folder ${cwd} does not exist.`);
    case 'no-command': {
      const advice = launcher.explain(`${command}: not found`) ?? 'Install it, or give its path.';
      const error = new ExecError(`The program "${command}" was not found. ${advice}`);
      throw Object.assign(error, isSoughtOutside(cwd, command, env) && { notInstalled: true });
    }
    case 'no-start':
      throw new ExecError(`"${command}" could not be started (${end.reason}). Check that it is an executable file.`);
    case 'exit':
      return {
        exitCode: end.exitCode ?? 128 + (end.signal ? constants.signals[end.signal] : 0),
        signal: end.signal,
        stdout: stdout.text(),
        stderr: stderr.text(),
        timedOut,
        truncated: stdout.truncated || stderr.truncated,
      };
  }
}

/** Then no work in `cwd` can have removed the program, or failed to make it. */
function isSoughtOutside(cwd: string, command: string, { PATH = '' }: Environment): boolean {
  const folders = PATH.split(delimiter).filter(Boolean);
  return basename(command) === command && !folders.some(folder => resolve(cwd, folder).startsWith(cwd));
}

/** The end of a stream. */
class OutputTail {
  readonly #onText: ((text: string) => void) | undefined;
  readonly #decoder = new TextDecoder();
  readonly #chunks: Buffer[] = [];
  #held = 0;
  #total = 0;

  constructor(onText?: (text: string) => void) {
    this.#onText = onText;
  }

  get truncated(): boolean {
    return this.#total > MAX_OUTPUT_BYTES;
  }

  add(chunk: Buffer): void {
    this.#onText?.(this.#decoder.decode(chunk, { stream: true }));
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#total += chunk.length;
    while (this.#held - this.#chunks[0]!.length >= MAX_OUTPUT_BYTES) this.#held -= this.#chunks.shift()!.length;
  }

  text(): string {
    return Buffer.concat(this.#chunks).subarray(-MAX_OUTPUT_BYTES).toString();
  }
}

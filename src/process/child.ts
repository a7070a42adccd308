import { type ChildProcessWithoutNullStreams, execFile } from 'node:child_process';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { spawn } from 'cross-spawn';
import { isFolder } from '../common/files.ts';
import { within } from '../common/waiting.ts';
import type { Launcher, Program } from '../common/launcher.ts';
import { KILL_GRACE_MS } from './limits.ts';
import { newMark, ProcessTree, type Root } from './tree.ts';
import { unwatch, watch } from './watchdog.ts';

export interface ChildOptions extends Program {
  launcher: Launcher;
  /** What leaves the child's process group may outlive it, as a container engine's own helpers must. */
  keepsDaemons?: boolean;
  onStdout(chunk: Buffer): void;
  onStderr(chunk: Buffer): void;
}

export type ChildEnd =
  | { type: 'exit'; exitCode: number | null; signal: NodeJS.Signals | null }
  | { type: 'no-folder' }
  | { type: 'no-command' }
  | { type: 'no-start'; reason: string };

/** A program that a launcher started, under the watchdog. What it started doesn't outlive it. */
export class Child {
  /** Resolves when the child and all that it started are gone, and its output has been read. */
  readonly ended: Promise<ChildEnd>;
  readonly #root: Root = { mark: newMark() };
  readonly #tree = new ProcessTree([this.#root]);
  readonly #launcher: Launcher;
  #process: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #sweep: Promise<void> | undefined;

  constructor(options: ChildOptions) {
    if (options.launcher.isolation === 'sandbox' && process.platform === 'linux') this.#root.isBox = true;
    this.#launcher = options.launcher;
    watch(this.#root);
    this.ended = this.#run(options).finally(() => unwatch(this.#root));
  }

  get pid(): number | undefined {
    return this.#root.pid;
  }

  write(data: string | Uint8Array): void {
    if (this.#process?.stdin.writable) this.#process.stdin.write(data);
  }

  endInput(): void {
    this.#process?.stdin.end();
  }

  /** Whether the child keeps this thread alive, as it does at first. */
  keepAlive(on: boolean): void {
    if (!this.#process) return;
    const { stdin, stdout, stderr } = this.#process;
    for (const handle of [this.#process, ...([stdin, stdout, stderr] as Socket[])]) handle[on ? 'ref' : 'unref']();
  }

  /** Closes stdin, gives the child `graceMs` to exit by itself, then ends it and all that it started. */
  async stop(graceMs = 0): Promise<void> {
    this.keepAlive(true);
    if (this.#process && !this.#sweep) {
      // Once the child has gone, nothing ties a command with a cleared environment to it.
      if (process.platform !== 'win32') this.#tree.scan();
      this.endInput();
      const hasExited = graceMs > 0 && (await within(graceMs, this.#exited));
      await this.#endTree();
      if (!hasExited) await this.#launcher.kill?.(this.#root.mark);
    }
    await within(KILL_GRACE_MS * 4, this.ended);
  }

  async #run(options: ChildOptions): Promise<ChildEnd> {
    let child: ChildProcessWithoutNullStreams;
    try {
      const { argv, cwd, env } = options.launcher.wrap({
        ...options,
        env: { ...options.env, ...(!options.keepsDaemons && { [this.#root.mark]: '1' }) },
      });
      child = spawn(argv[0] ?? '', argv.slice(1), {
        cwd,
        env,
        detached: process.platform !== 'win32',
        windowsHide: true,
      }) as ChildProcessWithoutNullStreams;
    } catch (error) {
      return explain(error as Error, options.cwd);
    }
    const exited = new Promise<ChildEnd>(resolve => {
      child.on('exit', (exitCode, signal) => {
        // A box reports a signal as a shell does.
        const inner = this.#root.isBox && signalNumbered((exitCode ?? 0) - 128);
        resolve(inner ? { type: 'exit', exitCode: null, signal: inner } : { type: 'exit', exitCode, signal });
      });
      child.on('error', error => resolve(explain(error, options.cwd)));
    });
    if (child.pid === undefined) return exited;

    this.#process = child;
    this.#exited = exited;
    this.#root.pid = child.pid;
    watch(this.#root);
    const drained = new Promise(resolve => child.on('close', resolve));
    // EPIPE only says that the child has gone, and its exit says why.
    child.stdin.on('error', () => {});
    child.stdout.on('data', (chunk: Buffer) => options.onStdout(chunk));
    child.stderr.on('data', (chunk: Buffer) => options.onStderr(chunk));

    const end = await exited;
    await this.#endTree();
    // A process that escaped may hold the pipes open for ever.
    await within(KILL_GRACE_MS, drained);
    child.stdout.destroy();
    child.stderr.destroy();
    return end;
  }

  #endTree(): Promise<void> {
    return (this.#sweep ??= process.platform === 'win32' ? this.#taskkill() : this.#tree.end(this.#exited));
  }

  async #taskkill(): Promise<void> {
    if (this.#process?.exitCode !== null) return;
    await new Promise(resolve => execFile('taskkill', ['/pid', String(this.pid), '/t', '/f'], resolve));
  }
}

/** `spawn` reports a missing folder and a missing program alike, as ENOENT. */
function explain(error: NodeJS.ErrnoException, cwd: string): ChildEnd {
  if (!isFolder(cwd)) return { type: 'no-folder' };
  return error.code === 'ENOENT' ? { type: 'no-command' } : { type: 'no-start', reason: error.code ?? error.message };
}

function signalNumbered(number: number): NodeJS.Signals | undefined {
  return (Object.keys(constants.signals) as NodeJS.Signals[]).find(name => constants.signals[name] === number);
}

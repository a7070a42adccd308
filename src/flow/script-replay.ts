// Record and replay where no test runner is in charge.
import { AsyncLocalStorage } from 'node:async_hooks';
import { realpathSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { CancelledError, ConfigError, ReplayError } from '../shared/errors.ts';
import { type TapeSpec, withoutAdvice } from '../shared/replay.ts';
import { callerFile } from './call-site.ts';
import type { Link } from '../host/client.ts';
import type { Settings } from '../options/settings.ts';
import type { HostApi } from '../shared/host.ts';
import type { Taping } from './taping.ts';
import { drive, type Task, wait } from './task.ts';

interface Connection {
  settings: Settings;
  call: Link<HostApi>;
}

/** Numbers the conversations of one name. Those inside a flow count apart, since that flow may start again. */
interface Scope {
  prefix: string;
  counts: Map<string, number>;
}

const scopes = new AsyncLocalStorage<Scope>();
const topScope: Scope = { prefix: '', counts: new Map() };
const untilExit: ScriptTaping[] = [];

class ScriptTaping implements Taping {
  readonly spec: TapeSpec;
  /** How the conversation departed from its recording. */
  problem: string | undefined;
  readonly #connection: Connection;
  #tape: number | undefined;

  constructor(connection: Connection, spec: TapeSpec) {
    this.#connection = connection;
    this.spec = spec;
  }

  opened(tape: number): void {
    this.#tape = tape;
  }

  part(): undefined {}

  *closing(failed: boolean): Task<boolean> {
    if (this.#tape === undefined) return failed;
    this.problem = (yield* wait(this.#connection.call('checkTape', { tape: this.#tape, passed: !failed }))).problem;
    const startsAgain = this.problem !== undefined && this.spec.mode === 'auto' && !this.spec.isFinal;
    return failed && !startsAgain;
  }

  *end(save: boolean): Task<void> {
    if (this.#tape === undefined) return;
    for (const note of yield* wait(this.#connection.call('closeTapes', { tapes: [this.#tape], save }))) say(note);
  }
}

/** Runs a flow on its tape. Under `auto`, one that departs from its recording starts again, live. */
export function runTaped<T>(connection: Connection, run: (taping: Taping) => Task<T>): Task<T> {
  return attempt(connection, planTape(connection), run);
}

function* attempt<T>(connection: Connection, spec: TapeSpec, run: (taping: Taping) => Task<T>): Task<T> {
  const taping = new ScriptTaping(connection, spec);
  const scope: Scope = { prefix: `${spec.owner} (${spec.ordinal}) > `, counts: new Map() };
  let outcome: { result: T } | { error: unknown };
  try {
    outcome = { result: yield* wait(scopes.run(scope, () => drive(run(taping)))) };
  } catch (error) {
    outcome = { error };
  }
  yield* taping.end('result' in outcome);

  const error = 'error' in outcome ? outcome.error : undefined;
  if (taping.problem !== undefined && !(error instanceof CancelledError)) {
    // Catching the error inside the flow doesn't make the recording fit.
    if (spec.mode !== 'auto') throw error instanceof ReplayError ? error : new ReplayError(taping.problem);
    say(`${withoutAdvice(taping.problem)}\n"${spec.owner}" starts again, live.`);
    return yield* attempt(connection, { ...spec, mode: 'record' }, run);
  }
  if ('error' in outcome) throw error;
  return outcome.result;
}

/** For `new Agent`, whose work has no end that we could see. The script's exit code tells how it went. */
export function tapeUntilExit(connection: Connection): Taping {
  const taping = new ScriptTaping(connection, { ...planTape(connection), isFinal: true });
  if (untilExit.push(taping) === 1) process.once('exit', endAll);
  return taping;
}

function endAll(exitCode: number): void {
  for (const taping of exitCode === 0 ? untilExit : []) {
    void drive(taping.closing(false));
    void drive(taping.end(true));
    if (taping.problem === undefined) continue;
    say(`ReplayError: ${taping.problem}`);
    process.exitCode = 1;
  }
}

function planTape({ settings: { replay, name, inputs } }: Connection): TapeSpec {
  const caller = callerFile();
  const file = mainFile() ?? caller;
  if (file === undefined) throw new ConfigError('Recordings are kept beside a script, so run this code from a file.');
  const { prefix, counts } = scopes.getStore() ?? topScope;
  const owner = prefix + (name ?? basename(file).replace(/(\.flow)?\.\w+$/, ''));
  const ordinal = (counts.get(owner) ?? 0) + 1;
  counts.set(owner, ordinal);
  const testCode = { globs: [], files: [file] };
  return {
    mode: replay as TapeSpec['mode'],
    file,
    cell: 'default',
    owner,
    ordinal,
    root: process.cwd(),
    inputs,
    testCode,
  };
}

/** The script that was started, unless that is a tool which loads the user's files. */
function mainFile(): string | undefined {
  const [, main] = process.argv;
  const file = main && statSync(main, { throwIfNoEntry: false })?.isFile() ? realpathSync(main) : undefined;
  return file?.includes('node_modules') ? undefined : file;
}

function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

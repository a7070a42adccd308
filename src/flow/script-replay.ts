// Record and replay where no test runner is in charge.
import { AsyncLocalStorage } from 'node:async_hooks';
import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import type { Link } from '../host/client.ts';
import type { Settings } from '../options/settings.ts';
import { type Circumstances, type ReplayDecision, decide, type RecordedConversation } from '../replay/policy.ts';
import { CancelledError, ConfigError, ReplayError } from '../common/errors.ts';
import { isFile } from '../common/files.ts';
import type { HostApi } from '../common/host.ts';
import type { RecordingSpec } from '../common/replay.ts';
import { callerFile } from './call-site.ts';
import { drive, type Task, wait } from './task.ts';

/** Numbers the conversations of one name. Those inside a flow count apart, since that flow may start again. */
interface Scope {
  prefix: string;
  counts: Map<string, number>;
}

const scopes = new AsyncLocalStorage<Scope>();
const topScope: Scope = { prefix: '', counts: new Map() };
const untilExit: [Link<HostApi>, RecordingSpec][] = [];

/** Records or replays a whole flow. Under `auto`, one that departs from its recording starts again, live. */
export function* runRecorded<T>(
  settings: Settings,
  call: Link<HostApi>,
  run: (conversation: RecordedConversation) => Task<T>,
  spec: RecordingSpec = planRecording(settings),
): Task<T> {
  const circumstances = { canRestart: spec.mode === 'auto', mustRecord: settings.replay === 'record' };
  const scope: Scope = { prefix: `${spec.startedBy} (${spec.ordinal}) > `, counts: new Map() };
  function* willRestart(passed: boolean): Task<boolean> {
    return decide(yield* wait(call('checkReplay', { id: spec.id, passed })), circumstances).restart;
  }
  let outcome: { result: T } | { error: unknown };
  try {
    outcome = { result: yield* wait(scopes.run(scope, () => drive(run({ spec, willRestart })))) };
  } catch (error) {
    outcome = { error };
  }

  const thrown = 'error' in outcome ? outcome.error : undefined;
  const { restart, error } = yield* close(call, spec, 'result' in outcome, circumstances);
  if (thrown instanceof CancelledError) throw thrown;
  if (restart) {
    say(`"${spec.startedBy}" starts again, live.`);
    return yield* runRecorded(settings, call, run, { ...spec, mode: 'record' });
  }
  if (error && !(thrown instanceof ReplayError)) throw error;
  if ('error' in outcome) throw thrown;
  return outcome.result;
}

/** For `new Agent`, which has no function whose result we see. It is saved if the script exits with 0. */
export function recordUntilExit(settings: Settings, call: Link<HostApi>): RecordedConversation {
  const spec = { ...planRecording(settings), isFinal: true };
  if (untilExit.push([call, spec]) === 1) process.once('exit', code => void (code === 0 && drive(closeAll())));
  return { spec };
}

function* closeAll(): Task<void> {
  for (const [call, spec] of untilExit) {
    const { error } = yield* close(call, spec, true, { canRestart: false, mustRecord: spec.mode === 'record' });
    if (!error) continue;
    say(String(error));
    process.exitCode = 1;
  }
}

function* close(
  call: Link<HostApi>,
  { id }: RecordingSpec,
  passed: boolean,
  circumstances: Circumstances,
): Task<ReplayDecision> {
  const decision = decide(yield* wait(call('closeRecording', { id, passed })), circumstances);
  decision.notes.forEach(say);
  return decision;
}

function planRecording({ replay, name, inputs }: Settings): RecordingSpec {
  const file = mainFile() ?? callerFile();
  if (file === undefined) throw new ConfigError('Recordings are kept beside a script, so run this code from a file.');
  const { prefix, counts } = scopes.getStore() ?? topScope;
  const startedBy = prefix + (name ?? basename(file).replace(/(\.flow)?\.\w+$/, ''));
  const ordinal = (counts.get(startedBy) ?? 0) + 1;
  counts.set(startedBy, ordinal);
  const place = { file, cell: 'default', root: process.cwd(), testCode: { globs: [], files: [file] } };
  return { ...place, id: crypto.randomUUID(), mode: replay as RecordingSpec['mode'], startedBy, ordinal, inputs };
}

/** The script that was started, unless that is a tool which loads the user's files. */
function mainFile(): string | undefined {
  const [, main] = process.argv;
  const file = main && isFile(main) ? realpathSync(main) : undefined;
  return file?.includes('node_modules') ? undefined : file;
}

function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf, orUndefined } from '../common/error-data.ts';
import { unlessGone } from '../common/files.ts';
import type { AgentSpec, RecordingSession } from '../common/host.ts';
import { relativePath } from '../common/paths.ts';
import type { CheckRequest, ClosedRecording, RecordingApi, RecordingId, RecordingSpec } from '../common/replay.ts';
import { folderOf, type Mismatch, type ReplayCheck } from '../common/replay.ts';
import { plainLine } from '../common/text/plain.ts';
import { type RecordedRun, RecordingContext } from './context.ts';
import { compareFingerprints } from './difference.ts';
import { pathOf, readRecording, writeRecording } from './files.ts';
import { adviseOnLineEndings, takeFingerprint } from './fingerprint.ts';
import { type Fingerprint, FORMAT, type Recording } from './format.ts';
import { digestWithImports } from './named-files.ts';
import { Player } from './player.ts';
import { Recorder } from './recorder.ts';
import type { WorkingTree } from './working-tree.ts';

/** The conversations that one host records or replays, and their files. */
export class Recordings implements RecordingApi {
  /** The files that were replayed or written. */
  readonly used: Set<string> = new Set();
  readonly saved: Set<string> = new Set();
  readonly #open = new Map<string, Player | Recorder>();
  readonly #trees = new Map<string, WorkingTree>();
  /** Lets the trials of a flow read their file once. */
  #lastCounted: { path: string; recording: Recording } | undefined;

  async open(run: RecordedRun, agent: AgentSpec, spec: RecordingSpec): Promise<RecordingSession> {
    const context = new RecordingContext(run, spec, this.#trees);
    const fingerprint = await takeFingerprint(context, agent).catch((error: unknown) => new Error(messageOf(error)));
    let session: Player | Recorder | undefined = spec.mode === 'record' ? undefined : this.#load(context, fingerprint);
    if (!session || (context.mismatch && spec.mode === 'auto')) {
      context.mismatch = undefined;
      session = new Recorder(context, fingerprint);
    }
    this.#open.set(spec.id, session);
    return session;
  }

  async checkReplay(request: CheckRequest): Promise<ReplayCheck> {
    const session = this.#open.get(request.id);
    return session instanceof Player ? session.check(request) : {};
  }

  async closeRecording(request: CheckRequest): Promise<ClosedRecording> {
    const { id, passed, unfinished = [] } = request;
    const { mismatch } = await this.checkReplay(request);
    const sessions = [...this.#open.values()].filter(({ context: { spec } }) => (spec.group ?? spec.id) === id);
    for (const { context } of sessions) this.#open.delete(context.spec.id);

    const closed: ClosedRecording = { wasOpened: sessions.length > 0, mismatch, unsaved: [], notes: [] };
    const recorders = passed ? sessions.filter(session => session instanceof Recorder) : [];
    for (const trials of Map.groupBy(recorders, ({ context }) => pathOf(context.spec)).values()) {
      const { spec, masker } = trials[0]!.context;
      const about = (text: string): string =>
        plainLine(masker.text(`"${spec.startedBy}" (${relativePath(spec.root, spec.file)}, ${spec.cell}) ${text}.`));
      try {
        closed.notes.push(...this.#save(trials, unfinished).map(about));
      } catch (error) {
        closed.unsaved.push(about(`was not recorded: ${messageOf(error)}`));
      }
    }
    return closed;
  }

  async countRecordedTrials(id: RecordingId): Promise<number | undefined> {
    const path = pathOf(id);
    const recording = readIfSound(path);
    this.#lastCounted = recording && { path, recording };
    return recording?.trials.length;
  }

  #load(context: RecordingContext, now: Fingerprint | Error): Player {
    const { spec } = context;
    const path = choosePath(spec);
    const shown = (context.shownPath = relativePath(spec.root, path));
    const refuse = (kind: Mismatch['kind'], summary: string, details: string[] = []): Player => {
      context.refuse({ kind, summary, details });
      return new Player(context);
    };
    this.used.add(pathOf(spec)).add(path);
    if (now instanceof Error) return refuse('unsupported', `"${spec.startedBy}" can't be replayed: ${now.message}.`);
    let recording: Recording | undefined;
    try {
      recording = this.#lastCounted?.path === path ? this.#lastCounted.recording : readRecording(path);
    } catch (error) {
      return refuse('damaged', `The recording ${shown} is damaged: ${messageOf(error)}.`);
    }
    if (!recording) {
      const summary = `"${spec.startedBy}" has no recording for the cell "${spec.cell}": ${shown} does not exist.`;
      return refuse('missing', summary, adviseOnMissing(spec, basename(path)));
    }

    const trial = recording.trials[spec.trial ?? 0] ?? undefined;
    const recorded = trial?.terms ?? recording;
    const difference = compareFingerprints({ ...recorded, files: context.withoutCaches(recorded.files) }, now);
    if (difference.length > 0) {
      const advice = adviseOnLineEndings(context, recorded.files, now.files);
      context.outdated('the options or the files changed', [...difference, ...advice]);
    }
    if (spec.isFinal && spec.mode === 'auto' && recording.source !== sourceOf(spec)) {
      context.outdated('its script changed');
    }
    if (!trial) context.outdated(`it holds no trial ${(spec.trial ?? 0) + 1}`);
    return new Player(context, recording, trial);
  }

  /** Gives what the user should know of the saved file. */
  #save(recorders: Recorder[], unfinished: readonly string[]): string[] {
    const { spec, masker } = recorders[0]!.context;
    const finished = new Map(recorders.map(recorder => [recorder.context.spec.trial ?? 0, recorder.finish()]));
    const common = finished.get(spec.trial ?? 0)!.terms;
    const trials = Array.from({ length: Math.max(...finished.keys()) + 1 }, (_, index) => {
      const trial = finished.get(index);
      if (!trial) return null;
      return compareFingerprints(common, trial.terms).length > 0 ? trial : { ...trial, terms: undefined };
    });

    const partial = unfinished.length > 0 && holdsAny(readIfSound(pathOf(spec)), unfinished);
    const path = pathOf(spec, { partial });
    const [name, date] = [masker.text(spec.startedBy), new Date().toISOString()];
    writeRecording(path, { format: FORMAT, name, date, source: sourceOf(spec), ...common, trials });
    this.#lastCounted = undefined;
    this.used.add(pathOf(spec)).add(path);
    this.saved.add(path);
    if (partial)
      return ['ran without some of the flows that share its conversation, so it was recorded beside the whole'];
    return spec.inputs?.length && Object.keys(common.files).length === 0 ? ['has "inputs" that match no file'] : [];
  }
}

/** A run that leaves flows out may have a recording of its own, which counts until the whole one is made again. */
function choosePath(spec: RecordingSpec): string {
  const [whole, partial] = [pathOf(spec), pathOf(spec, { partial: true })];
  if (!spec.skipped?.length || !existsSync(partial)) return whole;
  const recording = readIfSound(whole);
  const isNewer = (readIfSound(partial)?.date ?? '') >= (recording?.date ?? '');
  return isNewer && (!recording || holdsAny(recording, spec.skipped)) ? partial : whole;
}

function sourceOf({ isFinal, file }: RecordingSpec): string | undefined {
  return isFinal ? digestWithImports(file) : undefined;
}

function readIfSound(path: string): Recording | undefined {
  return orUndefined(() => readRecording(path));
}

function holdsAny(recording: Recording | undefined, flows: readonly string[]): boolean {
  const names = new Set(flows);
  return recording?.trials.some(trial => trial?.steps.some(({ flow }) => names.has(flow!))) ?? false;
}

function adviseOnMissing(spec: RecordingSpec, name: string): string[] {
  const cells = dirname(folderOf(spec));
  const others = (unlessGone(() => readdirSync(cells)) ?? []).filter(cell => existsSync(join(cells, cell, name)));
  return [
    ...(others.length > 0 ? [`It has one for: ${others.join(', ')}.`] : []),
    ...(spec.skipped?.length ? ['A flow that continues a conversation replays only after the flows before it.'] : []),
  ];
}

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../shared/error-data.ts';
import type { AgentSpec } from '../shared/host.ts';
import {
  type CheckTapeRequest,
  type CloseTapesRequest,
  folderOf,
  type RecordingId,
  type TapeApi,
  type TapeCheck,
  type TapeSpec,
} from '../shared/replay.ts';
import type { Tape } from '../shared/tape.ts';
import { unlessGone } from '../workspace/paths.ts';
import { Player } from './player.ts';
import { Recorder } from './recorder.ts';
import { plainLine } from '../shared/text/plain.ts';
import { compareTerms } from './difference.ts';
import { pathOf, readRecording, writeRecording } from './files.ts';
import { FORMAT, type Recording, type Terms } from './format.ts';
import { type Inputs, wayTo } from './inputs.ts';
import { digestWithImports } from './named-files.ts';
import { Surroundings, type TapedRun } from './surroundings.ts';
import { WorkingTree } from './working-tree.ts';

interface Open<T = Player | Recorder> {
  spec: TapeSpec;
  tape: T;
}

/** The tapes of one host, and the files that they come from and go to. */
export class Recordings implements TapeApi {
  /** The files that were replayed or written. */
  readonly used: Set<string> = new Set();
  readonly saved: Set<string> = new Set();
  readonly #tapes = new Map<number, Open>();
  readonly #trees = new Map<string, WorkingTree>();
  /** The trials of a flow read their file once. */
  #lastCounted: { path: string; recording: Recording | undefined } | undefined;

  async open(handle: number, run: TapedRun, agent: AgentSpec, spec: TapeSpec): Promise<Tape> {
    const surroundings = new Surroundings(run, spec, inputs => this.#treeOf(run, spec, inputs));
    const terms = await surroundings.terms(agent).catch((error: unknown) => new Error(messageOf(error)));
    const player = spec.mode === 'record' ? undefined : this.#load(spec, surroundings, terms);
    const tape = player && (player.fits || spec.mode === 'replay') ? player : new Recorder(surroundings, terms);
    this.#tapes.set(handle, { spec, tape });
    return tape;
  }

  async checkTape(request: CheckTapeRequest): Promise<TapeCheck> {
    const tape = this.#tapes.get(request.tape)?.tape;
    return tape instanceof Player ? tape.check(request) : {};
  }

  async closeTapes({ tapes, save, unfinished = [] }: CloseTapesRequest): Promise<string[]> {
    const recorders = tapes
      .map(handle => this.#tapes.get(handle))
      .filter((open): open is Open<Recorder> => save && open?.tape instanceof Recorder);
    for (const handle of tapes) this.#tapes.delete(handle);
    return [...Map.groupBy(recorders, ({ spec }) => pathOf(spec)).values()].flatMap(trials => {
      const { spec, tape } = trials[0]!;
      const subject = `"${spec.owner}" (${wayTo(spec.root, spec.file)}, ${spec.cell})`;
      let note: string | undefined;
      try {
        note = this.#save(trials, unfinished);
      } catch (error) {
        note = `was not recorded: ${messageOf(error)}.`;
      }
      return note ? plainLine(tape.surroundings.masker.text(`${subject} ${note}`)) : [];
    });
  }

  async countRecordedTrials(id: RecordingId): Promise<number | undefined> {
    const path = pathOf(id);
    const recording = readIfSound(path);
    this.#lastCounted = recording && { path, recording };
    return recording?.trials.length;
  }

  #treeOf(run: TapedRun, { root }: TapeSpec, inputs: Inputs): WorkingTree {
    let tree = this.#trees.get(inputs.key);
    if (!tree) this.#trees.set(inputs.key, (tree = new WorkingTree(root, run.spec.cwd, inputs, run.spec.inheritedEnv)));
    return tree;
  }

  #load(spec: TapeSpec, surroundings: Surroundings, terms: Terms | Error): Player {
    const path = this.#choose(spec);
    const shown = wayTo(spec.root, path);
    const refused = (reason: string): Player => {
      const player = new Player(surroundings, shown);
      player.refuse(reason);
      return player;
    };
    this.used.add(pathOf(spec)).add(path);
    if (terms instanceof Error) return refused(`"${spec.owner}" can't be replayed: ${terms.message}.`);
    let recording: Recording | undefined;
    try {
      recording = this.#lastCounted?.path === path ? this.#lastCounted.recording : readRecording(path);
    } catch (error) {
      return refused(`The recording ${shown} is damaged: ${messageOf(error)}.`);
    }
    if (!recording) return refused(describeMissing(spec, shown));

    const trial = recording.trials[spec.trial ?? 0] ?? undefined;
    const player = new Player(surroundings, shown, recording.date, trial);
    const recorded = trial?.terms ?? recording;
    const difference = compareTerms(recorded, terms);
    if (difference.length > 0) {
      const advice = surroundings.adviseOnLineEndings(recorded.files, terms.files);
      player.depart('the options or the files changed', [...difference, ...advice]);
    }
    if (spec.isFinal && spec.mode === 'auto' && recording.source !== sourceOf(spec))
      player.depart('its script changed');
    if (!trial) player.depart(`it holds no trial ${(spec.trial ?? 0) + 1}`);
    return player;
  }

  /** A run that leaves flows out may have a recording of its own, which counts until the whole one is made again. */
  #choose(spec: TapeSpec): string {
    const [whole, partial] = [pathOf(spec), pathOf(spec, { partial: true })];
    if (!spec.skipped?.length || !existsSync(partial)) return whole;
    const recording = readIfSound(whole);
    const isNewer = (readIfSound(partial)?.date ?? '') >= (recording?.date ?? '');
    return isNewer && (!recording || holdsAny(recording, spec.skipped)) ? partial : whole;
  }

  #save(takes: Open<Recorder>[], unfinished: readonly string[]): string | undefined {
    const { spec } = takes[0]!;
    const finished = new Map(takes.map(({ spec: { trial = 0 }, tape }) => [trial, tape.finish()]));
    const { terms } = finished.get(spec.trial ?? 0)!;
    const trials = Array.from({ length: Math.max(...finished.keys()) + 1 }, (_, index) => {
      const trial = finished.get(index);
      return trial ? { ...trial, terms: compareTerms(terms, trial.terms).length > 0 ? trial.terms : undefined } : null;
    });

    const partial = unfinished.length > 0 && holdsAny(readIfSound(pathOf(spec)), unfinished);
    const path = pathOf(spec, { partial });
    const name = takes[0]!.tape.surroundings.masker.text(spec.owner);
    writeRecording(path, {
      format: FORMAT,
      name,
      date: new Date().toISOString(),
      source: sourceOf(spec),
      ...terms,
      trials,
    });
    this.#lastCounted = undefined;
    this.used.add(pathOf(spec)).add(path);
    this.saved.add(path);
    if (partial)
      return 'ran without some of the flows that share its conversation, so it was recorded beside the whole.';
    if (spec.inputs?.length && Object.keys(terms.files).length === 0) return 'has "inputs" that match no file.';
    return undefined;
  }
}

function sourceOf({ isFinal, file }: TapeSpec): string | undefined {
  return isFinal ? digestWithImports(file) : undefined;
}

function readIfSound(path: string): Recording | undefined {
  try {
    return readRecording(path);
  } catch {
    return undefined;
  }
}

function holdsAny(recording: Recording | undefined, flows: readonly string[]): boolean {
  const names = new Set(flows);
  return recording?.trials.some(trial => trial?.steps.some(({ flow }) => names.has(flow!))) ?? false;
}

function describeMissing(spec: TapeSpec, shown: string): string {
  const cells = dirname(folderOf(spec));
  const others = (unlessGone(() => readdirSync(cells)) ?? []).filter(cell =>
    existsSync(join(cells, cell, basename(shown))),
  );
  const lines = [`"${spec.owner}" has no recording for the cell "${spec.cell}": ${shown} does not exist.`];
  if (others.length > 0) lines.push(`It has one for: ${others.join(', ')}.`);
  if (spec.skipped?.length) lines.push('A flow that continues a conversation replays only after the flows before it.');
  return lines.join('\n');
}

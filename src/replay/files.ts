// Where recordings are kept: __recordings__/<flow file>/<cell>/<flow>-<hash>.json
import { hash, randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { folderOf, type RecordingId } from '../common/replay.ts';
import { createMasker } from '../common/secrets/index.ts';
import { asciiWords } from '../common/text/format.ts';
import { patchProblem } from '../workspace/patch.ts';
import { toPatch } from './changes.ts';
import { formatRecording, parseRecording, type Recording } from './format.ts';

const MAX_MEGABYTES = 50;
const MAX_BYTES = MAX_MEGABYTES * 1024 * 1024;
const TOO_LARGE = `it is larger than ${MAX_MEGABYTES} MB`;

/** How the file names of one test's recordings begin. The hash keeps tests apart on any file system. */
export function stemOf(startedBy: string): string {
  const slug = (asciiWords(createMasker(process.env).text(startedBy)) ?? ['flow']).join('-').slice(0, 60);
  return `${slug}-${hash('sha256', startedBy).slice(0, 8)}`;
}

/** A run that left out some of a conversation's flows has a file of its own, so the whole one stays. */
export function pathOf(id: RecordingId, { partial = false } = {}): string {
  const parts = [
    stemOf(id.startedBy),
    id.trials && 'trials',
    id.ordinal > 1 && id.ordinal,
    partial && 'partial',
    'json',
  ];
  return join(folderOf(id), parts.filter(Boolean).join('.'));
}

/** Gives `undefined` when there is none, and throws an error that says why when it can't be used. */
export function readRecording(path: string): Recording | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Error('it is no plain file');
  if (stats.size > MAX_BYTES) throw new Error(TOO_LARGE);
  const recording = parseRecording(readFileSync(path, 'utf8'));
  for (const { changes } of recording.trials.flatMap(trial => trial?.steps ?? []).flatMap(step => step.turns)) {
    const problem = changes && patchProblem(toPatch(changes));
    if (problem) throw new Error(problem);
  }
  return recording;
}

/** The earlier file stays whole until the new one is. */
export function writeRecording(path: string, recording: Recording): void {
  const json = formatRecording(recording);
  if (Buffer.byteLength(json) > MAX_BYTES) throw new Error(TOO_LARGE);
  if (isBehindLink(path)) throw new Error(`a link leads to its folder, ${dirname(path)}`);
  mkdirSync(dirname(path), { recursive: true });
  // Not write-file-atomic, which would follow a link that a pull request put in the file's place.
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(temporary, json, { flag: 'wx', flush: true });
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** The three folders above a recording, innermost first. */
export function foldersAbove(path: string): string[] {
  return ['..', '../..', '../../..'].map(up => join(path, up));
}

export function isBehindLink(path: string): boolean {
  return foldersAbove(path).some(folder => lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink());
}

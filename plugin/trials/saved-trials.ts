import { hash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { TestProject, TestSpecification } from 'vitest/node';
import { oneOf, validateValue } from '../../src/options/rules.ts';
import { messageOf } from '../../src/common/error-data.ts';
import { tryParseJson } from '../../src/common/json.ts';
import { createMasker } from '../../src/common/secrets/index.ts';
import { ifPresent, namesIn, PRIVATE_FILE } from '../../src/store/files.ts';
import { prepareStateDir } from '../../src/store/folders.ts';
import type { InputDigests } from '../inputs/digests.ts';
import type { Input } from '../inputs/inputs.ts';
import type { KeptTrials, SaveRequest, TrialKey, TrialResult } from '../protocol.ts';

const FORMAT = 1;
/** No run's id starts with a dot. */
const FOLDER = '.trials';

/** One line of a file. A later line replaces an earlier one of the same flow and index. */
interface SavedTrial {
  format: typeof FORMAT;
  /** The hash of the flow's identity. */
  flow: string;
  index: number;
  /** The hash of the trial's inputs. */
  digest: string;
  result: TrialResult;
}

export function wantsToResume(): boolean {
  const value = process.env.ATF_RESUME || '0';
  validateValue('ATF_RESUME', value, oneOf(['0', '1']));
  return value === '1';
}

/** A run that doesn't resume starts these files afresh. */
export function forgetSavedTrials(stateDir: string, files: readonly TestSpecification[]): void {
  const folder = join(stateDir, FOLDER);
  const saved = new Set(namesIn(folder));
  for (const { moduleId, project } of saved.size > 0 ? files : []) {
    const name = fileName(moduleId, project);
    if (saved.has(name)) rmSync(join(folder, name), { force: true });
  }
}

/** Each trial is added to a file of its flow file and cell as it ends, so that `ATF_RESUME=1` needn't pay for it again. */
export class SavedTrials {
  readonly #stateDir: string;
  readonly #projects: ReadonlyMap<string, TestProject>;
  readonly #testFiles: readonly string[];
  readonly #startedAt = Date.now();
  readonly #writing = new Set<Promise<unknown>>();
  readonly #discarded = new Set<string>();
  #digests: Promise<InputDigests> | undefined;
  #hasFolder = false;
  #problem: string | undefined;

  /** `projects` are by cell, and `testFiles` are the configuration and the baseline. */
  constructor(stateDir: string, projects: ReadonlyMap<string, TestProject>, testFiles: readonly string[]) {
    this.#stateDir = stateDir;
    this.#projects = projects;
    this.#testFiles = testFiles;
  }

  loadDigests(): Promise<InputDigests> {
    return (this.#digests ??= import('../inputs/digests.ts').then(
      ({ InputDigests }) => new InputDigests(this.#testFiles, this.#startedAt),
    ));
  }

  /** Call it when a flow first uses its inputs, so that an edit during its trial counts as a change. */
  async digest(inputs: readonly Input[], cell: string): Promise<string> {
    return (await this.loadDigests()).of(inputs, this.#projects.get(cell)!);
  }

  save({ key, index, result, envs }: SaveRequest): void {
    if (result.record.source === 'replayed') return;
    // A snapshot is matched by its true text, so one that holds a secret can't be saved.
    const snapshots = result.snapshots.length > 0 && JSON.stringify(result.snapshots);
    if (snapshots && JSON.stringify(createMasker(process.env, ...envs).value(result.snapshots)) !== snapshots) {
      result = { ...result, snapshots: [], mustRunAgain: true };
    }
    const writing = this.digest(result.inputs, key.cell)
      .then(digest => {
        const trial: SavedTrial = { format: FORMAT, flow: hash('sha256', key.identity), index, digest, result };
        const path = this.#pathOf(key);
        if (!this.#hasFolder) for (const dir of [this.#stateDir, dirname(path)]) prepareStateDir(dir);
        this.#hasFolder = true;
        // The first line break ends a line that a kill has cut.
        if (!this.#discarded.has(path)) appendFileSync(path, `\n${JSON.stringify(trial)}\n`, PRIVATE_FILE);
      })
      .catch((error: unknown) => (this.#problem ??= `Trials could not be saved for ATF_RESUME: ${messageOf(error)}`))
      .finally(() => this.#writing.delete(writing));
    this.#writing.add(writing);
  }

  /** For a file with an error outside its tests. A flow may have caused it, and a kept trial would hide it. */
  discard(file: Omit<TrialKey, 'identity'>): void {
    const path = this.#pathOf(file);
    this.#discarded.add(path);
    if (existsSync(path)) rmSync(path);
  }

  /** For each of these flows of one file, the trials that needn't run again. */
  async load(keys: readonly TrialKey[]): Promise<KeptTrials[]> {
    if (!keys[0]) return [];
    const byFlow = Map.groupBy(readLines(this.#pathOf(keys[0])), trial => trial.flow);
    const keptOf = async ({ identity, cell }: TrialKey): Promise<KeptTrials> => {
      const kept: KeptTrials = [];
      for (const { index, digest, result } of byFlow.get(hash('sha256', identity)) ?? []) {
        const { record, skipped, mustRunAgain, inputs } = result;
        const isDecided = record.outcome !== 'inconclusive' && !record.fatal && skipped === undefined && !mustRunAgain;
        const isKept = isDecided && digest === (await this.digest(inputs, cell));
        kept[index] = isKept ? { ...result, record: { ...record, resumed: true } } : undefined;
      }
      return kept;
    };
    return Promise.all(keys.map(keptOf));
  }

  /** Waits for what is being saved, and gives what went wrong, if anything did. */
  async flush(): Promise<string | undefined> {
    await Promise.all(this.#writing);
    return this.#problem;
  }

  #pathOf({ filepath, cell }: Omit<TrialKey, 'identity'>): string {
    return join(this.#stateDir, FOLDER, fileName(filepath, this.#projects.get(cell)!));
  }
}

function fileName(filepath: string, project: TestProject): string {
  return `${hash('sha256', `${project.name}\0${filepath}`).slice(0, 24)}.jsonl`;
}

/** Line by line, since the whole may be longer than a string can be. */
function readLines(path: string): SavedTrial[] {
  const bytes = ifPresent(() => readFileSync(path)) ?? Buffer.alloc(0);
  const trials: SavedTrial[] = [];
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
    // The trial of a line that was cut runs again.
    const trial =
      end > start ? (tryParseJson(bytes.toString('utf8', start, end)) as SavedTrial | undefined) : undefined;
    if (trial?.format === FORMAT) trials.push(trial);
  }
  return trials;
}

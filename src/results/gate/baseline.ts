import { readFileSync } from 'node:fs';
import { ConfigError } from '../../common/errors.ts';
import { isPlainObject } from '../../common/json.ts';
import { type FlowId, flowKey } from '../report/identity.ts';
import type { CostSamples } from '../report/model.ts';
import { sum } from '../stats/numbers.ts';
import type { Counts } from '../stats/rate.ts';

const FORMAT = 2;
const MAX_TRIALS = 1_000_000;

/** How many values of each score and cost an entry keeps. */
export const MAX_SAMPLES = 60;

export interface BaselineEntry extends FlowId, Counts {
  /** A scripted model's rate says nothing about a live one's, so the two are never compared. */
  source: 'live' | 'scripted';
  model?: string;
  /** Of the CLI. */
  version?: string;
  /** The entry counts several flows of one name together. */
  sharedName?: true;
  /** Identifies the trials that were saved last, so that `--add` doesn't pool them twice. */
  lastRun?: string;
  /** The values of the latest trials, oldest first. Format 1 has neither. */
  scores?: Record<string, number[]>;
  costs?: CostSamples;
}

/** How each flow did when `atf baseline` last saved it. */
export class Baseline {
  /** The number of scores in all entries. */
  readonly scoreCount: number;
  readonly #entries = new Map<string, BaselineEntry>();

  /** Of two entries for one flow, the later one stays. */
  constructor(entries: Iterable<BaselineEntry> = []) {
    for (const entry of entries) this.#entries.set(flowKey(entry), entry);
    this.scoreCount = sum(this.entries.map(entry => Object.keys(entry.scores ?? {}).length));
  }

  get size(): number {
    return this.#entries.size;
  }

  get entries(): BaselineEntry[] {
    return [...this.#entries.values()];
  }

  has(flow: FlowId): boolean {
    return this.#entries.has(flowKey(flow));
  }

  get(flow: FlowId): BaselineEntry | undefined {
    return this.#entries.get(flowKey(flow));
  }
}

export function readBaseline(path: string): Baseline {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new ConfigError(
      (error as NodeJS.ErrnoException).code === 'ENOENT'
        ? `The baseline ${path} does not exist. Run the flows once without the "baseline" option, then save it with "atf baseline".`
        : `The baseline ${path} could not be read: ${(error as Error).message}`,
    );
  }
  try {
    return parseBaseline(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    throw new ConfigError(
      `The baseline ${path} is damaged: ${(error as Error).message}. Restore it from version control, or delete it and save a new one with "atf baseline".`,
    );
  }
}

/** Sorted, with a line per flow, so that a diff shows just the flows that changed. */
export function formatBaseline({ entries }: Baseline): string {
  const lines = entries.sort((a, b) => (flowKey(a) < flowKey(b) ? -1 : 1)).map(entry => `    ${JSON.stringify(entry)}`);
  return `{\n  "format": ${FORMAT},\n  "flows": [\n${lines.join(',\n')}\n  ]\n}\n`;
}

function parseBaseline(data: unknown): Baseline {
  if (!isPlainObject(data) || data.format === undefined) throw new Error('it has no "format" number');
  if (data.format !== 1 && data.format !== FORMAT) {
    throw new Error(`its format is ${JSON.stringify(data.format)}, and this version reads formats 1 and ${FORMAT}`);
  }
  if (!Array.isArray(data.flows)) throw new Error('"flows" is not a list');

  const seen = new Set<string>();
  const entries = data.flows.map((item: unknown, index) => {
    const entry = parseEntry(item, `flows[${index}]`);
    if (seen.has(flowKey(entry))) throw new Error(`flows[${index}] repeats an earlier entry`);
    seen.add(flowKey(entry));
    return entry;
  });
  return new Baseline(entries);
}

function parseEntry(item: unknown, place: string): BaselineEntry {
  const fields = isPlainObject(item) ? item : {};
  const { file, name, cell, passed, counted, source, model, version, sharedName, lastRun, scores, costs } = fields;
  if (typeof file !== 'string' || typeof name !== 'string' || typeof cell !== 'string') {
    throw new Error(`${place} needs "file", "name" and "cell" as strings`);
  }
  if (!isWithin(counted, 1, MAX_TRIALS))
    throw new Error(`${place}.counted is not a whole number from 1 to ${MAX_TRIALS}`);
  if (!isWithin(passed, 0, counted)) throw new Error(`${place}.passed is not a whole number from 0 to ${counted}`);
  if (source !== 'live' && source !== 'scripted') throw new Error(`${place}.source is neither "live" nor "scripted"`);
  for (const [key, value] of Object.entries({ model, version, lastRun })) {
    if (value !== undefined && typeof value !== 'string') throw new Error(`${place}.${key} is not a string`);
  }
  checkSamples(scores, 1, `${place}.scores`);
  checkSamples(costs, Number.MAX_SAFE_INTEGER, `${place}.costs`);
  return {
    file,
    name,
    cell,
    passed,
    counted,
    source,
    model,
    version,
    sharedName,
    lastRun,
    scores,
    costs,
  } as BaselineEntry;
}

function checkSamples(samples: unknown, max: number, place: string): void {
  const isValue = (value: unknown): boolean => typeof value === 'number' && value >= 0 && value <= max;
  const isSample = (list: unknown): boolean =>
    Array.isArray(list) && isWithin(list.length, 1, MAX_SAMPLES) && list.every(isValue);
  if (samples !== undefined && !(isPlainObject(samples) && Object.values(samples).every(isSample))) {
    throw new Error(`${place} needs, for each name, a list of 1 to ${MAX_SAMPLES} numbers from 0 to ${max}`);
  }
}

function isWithin(value: unknown, min: number, max: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max;
}

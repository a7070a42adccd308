import { basename, resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';
import { emptyTrash, listRuns, removeRun, type RunSummary } from '../../store/inventory.ts';
import { plural } from '../../shared/text/format.ts';
import { plainLine } from '../../shared/text/plain.ts';

interface CleanOptions {
  stateDir: string;
  olderThan: number;
  dryRun?: true;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DEFAULT_AGE = '7d';
const LOCKED = 'in use by a process';

export function addCleanCommand(program: Command): void {
  const olderThan = new Option('--older-than <age>', 'such as 30m, 12h or 2d; 0 for any age')
    .argParser(parseAge)
    .default(parseAge(DEFAULT_AGE), DEFAULT_AGE);
  program
    .command('clean')
    .description('remove old runs: never a locked one, and one with checkpoints only when it is named')
    .argument('[runs...]', 'remove just these, whatever their age')
    .addOption(olderThan)
    .option('--state-dir <folder>', 'where runs are kept', DEFAULT_STATE_DIR)
    .option('--dry-run', 'only say what would be removed')
    .action(clean);
}

function clean(names: string[], options: CleanOptions): void {
  const stateDir = resolve(options.stateDir);
  const named = names.length > 0;
  const all = listRuns(stateDir);
  const runs = named ? [...new Set(names.map(name => findRun(all, name, stateDir)))] : all;

  const kept = new Map<string, number>();
  let removed = 0;
  for (const run of runs) {
    let reason = run.status === 'locked' ? LOCKED : named ? undefined : reasonToKeep(run, options.olderThan);
    if (!reason && !options.dryRun && !removeRun(run)) reason = LOCKED;
    if (reason) kept.set(reason, (kept.get(reason) ?? 0) + 1);
    else removed++;
    if (!reason && options.dryRun) console.log(plainLine(run.runId));
  }
  if (!options.dryRun) emptyTrash(stateDir);

  console.log(`${options.dryRun ? 'Would remove' : 'Removed'} ${plural(removed, 'run')}.`);
  for (const [reason, count] of kept) console.log(`Kept ${plural(count, 'run')}: ${reason}.`);
  if (named && kept.size > 0) process.exitCode = 1;
}

function findRun(runs: RunSummary[], name: string, stateDir: string): RunSummary {
  const found = runs.find(run => run.runId === name) ?? runs.find(run => basename(run.dir) === name);
  if (!found) throw new Error(`there is no run "${name}" in ${stateDir}, so nothing was removed. See atf runs.`);
  return found;
}

function reasonToKeep(run: RunSummary, olderThan: number): string | undefined {
  if (run.resumable) return 'with checkpoints or other saved work (name a run to remove it)';
  if (olderThan > 0 && Date.now() - run.updatedAt < olderThan) return 'too recent (see --older-than)';
  return undefined;
}

function parseAge(text: string): number {
  if (text === '0') return 0;
  const unitMs = UNIT_MS[text.slice(-1)];
  if (!unitMs || !/^\d+(?:\.\d+)?.$/.test(text))
    throw new InvalidArgumentError('Give a number and s, m, h or d, as in 12h.');
  return Number.parseFloat(text) * unitMs;
}

import { lstatSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { nativePath, readNames, removeTree } from '../../common/files.ts';
import { plural } from '../../common/text/format.ts';
import { plainLine } from '../../common/text/plain.ts';
import { DEFAULT_STATE_DIR, isGeneratedId } from '../../store/folders.ts';
import { findRun, listRuns, listTrash, moveToTrash, type RunSummary } from '../../store/inventory.ts';
import { findLeftovers, isDurable, isOfOtherProject } from '../../store/temp-folders.ts';
import { findRoot } from '../../workspace/folders.ts';

interface CleanOptions {
  stateDir: string;
  olderThan: number;
  dryRun?: true;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BLOCK_BYTES = 512;
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB'];
const DEFAULT_AGE = '7d';
const LOCKED = 'in use by a process';

export function addCleanCommand(program: Command): void {
  const olderThan = new Option('--older-than <age>', 'such as 30m, 12h or 2d; 0 for any age')
    .argParser(parseAge)
    .default(parseAge(DEFAULT_AGE), DEFAULT_AGE);
  program
    .command('clean')
    .description('remove old runs with their workspaces, and what stopped runs left behind; saved work only by name')
    .argument('[runs...]', 'remove just these, whatever their age')
    .addOption(olderThan)
    .option('--state-dir <folder>', 'where runs are kept', DEFAULT_STATE_DIR)
    .option('--dry-run', 'only say what would be removed')
    .action(clean);
}

function clean(names: string[], options: CleanOptions): void {
  const { dryRun } = options;
  const stateDir = resolve(options.stateDir);
  // Before the runs are read: a process that ends in between may still name its workspace in one.
  const ofEndedProcesses = findLeftovers(stateDir);
  const all = listRuns(stateDir);
  const chosen = new Set(names.map(name => findRun(all, name) ?? noSuchRun(name, stateDir)));

  const kept = new Map<string, number>();
  const removed: RunSummary[] = [];
  for (const run of chosen.size > 0 ? chosen : all) {
    let reason = run.status === 'locked' ? LOCKED : chosen.has(run) ? undefined : reasonToKeep(run, options.olderThan);
    if (!reason && !dryRun && !moveToTrash(run)) reason = LOCKED;
    if (reason) kept.set(reason, (kept.get(reason) ?? 0) + 1);
    else removed.push(run);
    if (!reason && dryRun) console.log(plainLine(run.runId));
  }

  const trash = [...listTrash(stateDir), ...(dryRun ? removed : [])];
  const { workspaces = [], foreign = [] } = Object.groupBy(trash.flatMap(rootsOf), root =>
    isOfOtherProject(root, stateDir) ? 'foreign' : 'workspaces',
  );
  const claimed = new Set([...all, ...trash].flatMap(rootsOf).map(root => basename(root)));
  // A run that can't be read may have a workspace that looks like nobody's.
  const isUnsure = all.some(run => run.status === 'unreadable' && !removed.includes(run));
  const unclaimed = ofEndedProcesses.filter(({ path }) => !claimed.has(basename(path)));
  const { orphans = [], leftovers = [] } = Object.groupBy(unclaimed, ({ path, isWorkspace }) =>
    isWorkspace && (isUnsure || isDurable(path)) ? 'orphans' : 'leftovers',
  );
  let bytes = 0;
  // Each run's folder goes last, since it says where its workspaces are.
  for (const path of [...workspaces, ...leftovers.map(leftover => leftover.path), ...trash.map(run => run.dir)]) {
    bytes += diskUsage(path);
    if (!dryRun) removeTree(path);
  }

  const parts = `${plural(workspaces.length, 'workspace')} and ${plural(leftovers.length, 'leftover folder')}`;
  console.log(`${dryRun ? 'Would remove' : 'Removed'} ${plural(removed.length, 'run')}.`);
  console.log(`${dryRun ? 'Would free' : 'Freed'} ${formatBytes(bytes)}, with ${parts}.`);
  for (const [reason, count] of kept) console.log(`Kept ${plural(count, 'run')}: ${reason}.`);
  for (const { path } of orphans) console.log(plainLine(`Kept ${path}: it may hold work, but no run names it.`));
  for (const root of foreign) {
    console.log(
      plainLine(
        `Kept ${root}: it was made before this project was copied or moved here. Remove it yourself if the original is gone.`,
      ),
    );
  }
  if (chosen.size > 0 && kept.size > 0) process.exitCode = 1;
}

function noSuchRun(name: string, stateDir: string): never {
  throw new Error(`there is no run "${name}" in ${stateDir}, so nothing was removed. See atf runs.`);
}

function reasonToKeep(run: RunSummary, olderThan: number): string | undefined {
  const holdsWork = rootsOf(run).some(root => isDurable(root) || run.hasConversation);
  if (run.resumable || holdsWork || !isGeneratedId(run.runId)) {
    return 'with a runId of its own, checkpoints or kept work (name a run to remove it)';
  }
  if (olderThan > 0 && Date.now() - run.updatedAt < olderThan) return 'too recent (see --older-than)';
  return undefined;
}

function rootsOf({ workspaces }: Pick<RunSummary, 'workspaces'>): string[] {
  return Object.values(workspaces).flatMap(dir => findRoot(dir) ?? []);
}

/** It follows no link, and counts nothing of a folder that it may not read. */
function diskUsage(path: string): number {
  try {
    const stats = lstatSync(nativePath(path));
    const inside = stats.isDirectory() ? readNames(path).map(name => diskUsage(join(path, name))) : [];
    return inside.reduce((sum, bytes) => sum + bytes, stats.blocks * BLOCK_BYTES);
  } catch {
    return 0;
  }
}

function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${BYTE_UNITS[power]}`;
}

function parseAge(text: string): number {
  if (text === '0') return 0;
  const unitMs = UNIT_MS[text.slice(-1)];
  if (!unitMs || !/^\d+(?:\.\d+)?.$/.test(text))
    throw new InvalidArgumentError('Give a number and s, m, h or d, as in 12h.');
  return Number.parseFloat(text) * unitMs;
}

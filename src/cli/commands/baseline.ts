import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { StateError } from '../../shared/errors.ts';
import { Baseline, formatBaseline, readBaseline } from '../../results/gate/baseline.ts';
import { trialsToNotice, trialsToNoticeAfresh } from '../../results/gate/regression.ts';
import { type BaselineUpdate, updateBaseline } from '../../results/gate/update.ts';
import { describeFlow, listFlows } from '../../results/report/phrases.ts';
import { readReport } from '../../results/report/read.ts';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';
import { plural } from '../../shared/text/format.ts';
import { plainLine } from '../../shared/text/plain.ts';

export function addBaselineCommand(program: Command): void {
  program
    .command('baseline')
    .description("save the last run's pass counts, for the gate to compare later runs with")
    .argument('[file]', 'the baseline to create or update', 'flows.baseline.json')
    .option('--state-dir <folder>', "the folder that holds the run's report.json", DEFAULT_STATE_DIR)
    .action((file: string, { stateDir }: { stateDir: string }) => saveBaseline(file, stateDir));
}

function saveBaseline(file: string, stateDir: string): void {
  const report = readReport(resolve(stateDir));
  const earlier = existsSync(file) ? readBaseline(resolve(file)) : new Baseline();
  const update = updateBaseline(earlier, report);
  if (update.saved.length + update.removed.length === 0) {
    throw new StateError(
      [`The last run has nothing to save, so ${file} is as it was.`, ...refusals(update)].join('\n'),
    );
  }

  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic.sync(file, formatBaseline(update.baseline));
  const { baseline, saved, removed, lowered, thinned } = update;
  const kept = baseline.entries.length - saved.length;
  const lines = [
    `Saved ${plural(saved.length, 'flow')} to ${file}, from the run of ${report.date}.`,
    ...(kept > 0 ? [`Kept the earlier counts of ${plural(kept, 'other flow')}.`] : []),
    ...removed.map(entry => `Removed ${describeFlow(entry)}: it is gone.`),
    ...(lowered.length > 0
      ? [`Clearly worse than before, which the gate will now accept: ${listFlows(lowered)}.`]
      : []),
    ...(thinned.length > 0
      ? [`Saved from fewer trials than before, so the gate will notice less: ${listFlows(thinned)}.`]
      : []),
    ...refusals(update),
    ...adviceOn(baseline),
  ];
  console.log(lines.map(plainLine).join('\n'));
}

function refusals({ refused }: BaselineUpdate): string[] {
  return [...Map.groupBy(refused, flow => flow.reason)].map(([reason, flows]) =>
    plainLine(`Not saved (${reason}): ${listFlows(flows)}.`),
  );
}

function adviceOn({ entries }: Baseline): string[] {
  if (entries.length === 0) return [];
  const fewest = entries.reduce((least, entry) => Math.min(least, entry.counted), Infinity);
  const needed = trialsToNotice(fewest, entries.length);
  const afresh = trialsToNoticeAfresh(entries.length);
  const advice = [`To gate on all of it, a run needs at least ${plural(needed, 'trial')} of each flow.`];
  if (afresh < needed) advice.push('A baseline of more trials needs fewer in each run: try ATF_TRIALS=20.');

  const neverPassed = entries.filter(entry => entry.passed === 0);
  if (neverPassed.length > 0)
    advice.push(`Never passed, so the gate can't see them get worse: ${listFlows(neverPassed)}.`);
  if (entries.some(entry => entry.source === 'scripted')) {
    advice.push('Counts from a scripted model are compared only with scripted runs.');
  }
  return advice;
}

import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { StateError } from '../../common/errors.ts';
import { Baseline, formatBaseline, readBaseline } from '../../results/gate/baseline.ts';
import { type BaselineUpdate, updateBaseline, type UpdateOptions } from '../../results/gate/update.ts';
import { describeFlow, listFlows } from '../../results/report/phrases.ts';
import { readReport } from '../../results/report/read.ts';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';
import { plural } from '../../common/text/format.ts';
import { plainLine } from '../../common/text/plain.ts';

/** With fewer trials in its entry, the gate seldom tells a flow's halved pass rate from chance. */
const THIN = 20;

export function addBaselineCommand(program: Command): void {
  program
    .command('baseline')
    .description("save the last run's pass counts, scores and costs, for the gate to compare later runs with")
    .argument('[file]', 'the baseline to create or update', 'flows.baseline.json')
    .option('--add', 'pool the run with the trials that the baseline has')
    .option('--force', 'also save a flow that has fewer trials than its entry, or is clearly worse')
    .option('--state-dir <folder>', "the folder that holds the run's report.json", DEFAULT_STATE_DIR)
    .action(saveBaseline);
}

function saveBaseline(file: string, options: UpdateOptions & { stateDir: string }): void {
  const report = readReport(resolve(options.stateDir));
  const earlier = existsSync(file) ? readBaseline(resolve(file)) : new Baseline();
  const update = updateBaseline(earlier, report, options);
  const { baseline, saved, removed, forced } = update;
  if (saved.length + removed.length === 0) {
    const lines = [`The last run has nothing to save, so ${file} is as it was.`, ...refusals(update)];
    throw new StateError(lines.map(plainLine).join('\n'));
  }

  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic.sync(file, formatBaseline(baseline));
  const kept = baseline.size - saved.length;
  const lines = [
    `${options.add ? 'Added' : 'Saved'} ${plural(saved.length, 'flow')} to ${file}, from the run of ${report.date}.`,
    ...(kept > 0 ? [`Kept the earlier counts of ${plural(kept, 'other flow')}.`] : []),
    ...removed.map(entry => `Removed ${describeFlow(entry)}: it is gone.`),
    ...byReason(forced, 'Saved by force'),
    ...refusals(update),
    ...adviceOn(baseline),
    ...(report.gate ? [] : [`To gate on it, commit the file and give the plugin baseline: '${file}'.`]),
  ];
  console.log(lines.map(plainLine).join('\n'));
}

function refusals({ refused }: BaselineUpdate): string[] {
  const advice =
    'To save those with fewer trials or worse results, give --force. To pool a run of few trials, give --add.';
  return [...byReason(refused, 'Not saved'), ...(refused.some(flow => flow.needsForce) ? [advice] : [])];
}

function byReason(flows: BaselineUpdate['forced'], verb: string): string[] {
  return [...Map.groupBy(flows, flow => flow.reason)].map(
    ([reason, some]) => `${verb} (${reason}): ${listFlows(some)}.`,
  );
}

function adviceOn({ entries }: Baseline): string[] {
  const advice: string[] = [];
  const thin = entries.filter(entry => entry.counted < THIN);
  if (thin.length > 0) {
    advice.push(
      `With under ${THIN} trials, the gate sees little but a collapse in ${plural(thin.length, 'flow')}. Measure with ATF_TRIALS=40, or pool more runs with --add.`,
    );
  }
  const neverPassed = entries.filter(entry => entry.passed === 0);
  if (neverPassed.length > 0)
    advice.push(`Never passed, so the gate can't see them get worse: ${listFlows(neverPassed)}.`);
  if (entries.some(entry => entry.source === 'scripted')) {
    advice.push('Counts from a scripted model are compared only with scripted runs.');
  }
  return advice;
}

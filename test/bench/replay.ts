// What a replay costs beside an agent that takes no time, and what it saves beside one that does.
import { withSamples } from './harness/lab.ts';
import { compare, runOnce } from './harness/measure.ts';
import { targetLine } from './harness/table.ts';
import { oursInVitest } from './sides/ours.ts';
import { prepare, titleOf } from './sides/workload.ts';

export const rows = {
  async 'replay-500x10'(lab) {
    const workload = await prepare(lab, { agent: 'instant', files: 500, steps: 10 });
    const { replaying } = await record(lab, workload);
    const { ours, live } = await compare(withSamples(lab, 1), { ours: replaying, live: oursInVitest(lab, workload) });
    return [
      targetLine({
        workload: 'Replay of 500 x 10',
        ours: ours.ms,
        against: 'the instant agent',
        theirs: live.ms,
        target: 'at most 1.2x',
        met: ours.ms <= 1.2 * live.ms,
      }),
    ];
  },

  async 'replay-16x10-slow'(lab) {
    const workload = await prepare(lab, { agent: 'instant', files: 16, steps: 10, delayMs: 5000 });
    const { replaying, liveMs } = await record(lab, workload);
    const { ours } = await compare(lab, { ours: replaying });
    return [
      targetLine({
        workload: `Replay of ${titleOf(workload)}`,
        ours: ours.ms,
        against: 'the run that was recorded',
        theirs: liveMs,
        target: '100x faster',
        met: 100 * ours.ms <= liveMs,
      }),
    ];
  },
};

async function record(lab, workload) {
  const side = oursInVitest(lab, workload);
  const inMode = ATF_REPLAY => ({ ...side, env: { ...side.env, ATF_REPLAY } });
  const { ms } = await runOnce(lab, inMode('record'));
  const proves = output => side.proves(output) && output.includes(` ${workload.files} trials replayed`);
  return { replaying: { ...inMode('replay'), proves }, liveMs: ms };
}

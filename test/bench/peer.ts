// The same conversations in ours, in promptfoo, and in the least that could hold them.
import { withSamples } from './harness/lab.ts';
import { compare } from './harness/measure.ts';
import { duration, factor, megabytes, verdict } from './harness/table.ts';
import { floor } from './sides/floor.ts';
import { oursInVitest } from './sides/ours.ts';
import { promptfoo } from './sides/promptfoo.ts';
import { prepare, titleOf } from './sides/workload.ts';

/** `speedUp` is the target for promptfoo's time over ours. */
const WORKLOADS = [
  { agent: 'instant', files: 1, steps: 1, speedUp: 2 },
  { agent: 'instant', files: 50, steps: 5, speedUp: 2 },
  { agent: 'instant', files: 500, steps: 10, speedUp: 2 },
  { agent: 'codex', files: 1, steps: 10, speedUp: 2 },
  { agent: 'codex', files: 8, steps: 5, share: true, speedUp: 2 },
  { agent: 'codex', files: 8, steps: 5, speedUp: 1 },
  { agent: 'claude', files: 1, steps: 10, speedUp: 4 },
  { agent: 'claude', files: 8, steps: 5, speedUp: 3.5 },
];

export const rows = Object.fromEntries(
  WORKLOADS.map(workload => [
    `${workload.agent}-${workload.files}x${workload.steps}${workload.share ? '-share' : ''}`,
    lab => againstPeer(withSamples(lab, 5), workload),
  ]),
);

async function againstPeer(lab, outline) {
  const workload = await prepare(lab, outline);
  const { speedUp } = workload;
  const sides = {
    ours: oursInVitest(lab, workload),
    peer: lab.peer && promptfoo(lab, workload),
    least: floor(lab, workload),
    other: lab.other(() => oursInVitest(lab, workload)),
  };
  const { ours, peer, least, other } = await compare(lab, sides, { memory: true });
  return [
    {
      Workload: titleOf(workload),
      Ours: figures(ours),
      ...(peer && { promptfoo: figures(peer) }),
      ...(other && { 'Other version': figures(other) }),
      Floor: figures(least),
      'Ours / floor': factor(ours.ms / least.ms),
      ...(peer && {
        'promptfoo / ours': factor(peer.ms / ours.ms),
        Target: `${speedUp}x`,
        Time: verdict(peer.ms / ours.ms >= speedUp),
        Memory: ours.bytes ? verdict(ours.bytes <= peer.bytes) : 'not measured',
      }),
    },
  ];
}

const figures = ({ ms, bytes }) => (bytes ? `${duration(ms)}, ${megabytes(bytes)}` : duration(ms));

// Prints the table in docs/gate.md of what a run costs and what it catches: node test/bench/trials.ts
import { simulate } from '../reports/simulate.ts';

const percent = share => `${Math.round(share * 100)}%`;

console.log(
  '| Pass rate | Trials a flow, nothing changed | Red by chance | Catches one flow halved | One flow at 0 | All a third lower |',
);
console.log(`|${' ---: |'.repeat(6)}`);
for (const rate of [1, 0.95, 0.8, 0.6]) {
  const suite = { flows: 20, before: { rate }, runs: 2000 };
  const unchanged = simulate(suite);
  const caught = (changed, share) => percent(simulate({ ...suite, changed, after: { rate: rate * share } }).failed);
  const boxes = [
    unchanged.trialsPerFlow.toFixed(1),
    percent(unchanged.notGreen),
    caught(1, 1 / 2),
    caught(1, 0),
    caught(20, 2 / 3),
  ];
  console.log(`| ${percent(rate)} | ${boxes.join(' | ')} |`);
}

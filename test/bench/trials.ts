// Prints the table in docs/gate.md of how many trials a drop needs: node test/bench/trials.ts
import { trialsToNotice } from '../../src/results/gate/regression.ts';
import { shareFailed } from '../reports/simulate.ts';

const DROPS = [
  [1, 0],
  [0.95, 0.5],
  [0.9, 0.6],
  [0.9, 0.8],
];
const SUITES = [
  { title: 'The only flow', flows: 1, dropped: 1 },
  { title: '1 of 20 flows', flows: 20, dropped: 1 },
  { title: '20 of 20 flows', flows: 20, dropped: 20 },
  { title: '200 of 200 flows', flows: 200, dropped: 200 },
];
const CANDIDATES = [
  1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200, 250, 300, 400, 500, 600, 800,
];

function trialsNeeded(suite, [before, after]) {
  return CANDIDATES.filter(trials => trials >= trialsToNotice(20, suite.flows)).find(
    trials => shareFailed({ ...suite, before, after, trials, baselineTrials: Math.max(20, trials), runs: 1000 }) >= 0.9,
  );
}

console.log(`| Drop | ${SUITES.map(suite => suite.title).join(' | ')} |`);
console.log(`| --- |${' ---: |'.repeat(SUITES.length)}`);
for (const drop of DROPS) {
  const title = drop.map(rate => `${rate * 100}%`).join(' to ');
  console.log(`| ${title} | ${SUITES.map(suite => trialsNeeded(suite, drop)).join(' | ')} |`);
}

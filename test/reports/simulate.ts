// Plays whole runs of the gate, trials on demand included, against made-up agents whose true figures are known.
import { Baseline } from '../../src/results/gate/baseline.ts';
import { DEFAULT_MAX_TRIALS, nextTrials, startingTrials } from '../../src/results/gate/demand.ts';
import { applyGate } from '../../src/results/gate/gate.ts';
import { costSamples, countPasses, scoreSamples } from '../../src/results/report/samples.ts';
import { summarizeFlow } from '../../src/results/report/summarize.ts';

/** Mulberry32. */
export function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

/**
 * An agent passes at `rate`. With `score` it scores around that, and lower when it fails. With `tokens` it uses about
 * that many, and five times as many in one trial of twenty.
 */
function takeTrials({ rate, score, tokens }, count, random) {
  return Array.from({ length: count }, () => {
    const passed = random() < rate;
    const trial = { outcome: passed ? 'passed' : 'failed', source: 'live', durationMs: 0, steps: [] };
    if (score) trial.scores = { quality: score - (passed ? 0 : 0.2) + 0.3 * (random() - 0.5) };
    if (tokens) {
      const used = Math.round(tokens * (0.5 + random()) * (random() < 0.05 ? 5 : 1));
      trial.steps = [{ kind: 'text', usage: { inputTokens: used, outputTokens: 0 } }];
    }
    return trial;
  });
}

/**
 * Runs a suite `runs` times, each against a baseline of its own. The first `changed` of its `flows` now behave as
 * `after`, and the others still as `before`. Gives the shares of runs that failed and that were not green, and the mean
 * number of trials of a flow.
 */
export function simulate(suite) {
  const { flows, changed = 0, before, after, trials = 'auto', baselineTrials = 40, maxIncrease, runs } = suite;
  const { maxTrials = DEFAULT_MAX_TRIALS } = suite;
  const random = seeded(2024);
  const ids = Array.from({ length: flows }, (_, index) => ({ file: 'a.flow.ts', name: `${index}`, cell: 'default' }));
  const totals = { failed: 0, inconclusive: 0, passed: 0, trials: 0 };

  const measure = id => {
    const taken = takeTrials(before, baselineTrials, random);
    const scores = before.score && Object.fromEntries(scoreSamples(taken));
    return { ...id, ...countPasses(taken), source: 'live', scores, costs: before.tokens && costSamples(taken) };
  };
  const run = (id, agent, baseline) => {
    const auto = trials === 'auto';
    const planned = auto ? startingTrials(baseline.get(id), maxTrials) : trials;
    const flow = { ...id, outcome: 'passed', errors: [], planned, maxTrials, auto, trials: [] };
    for (let more = planned; more > 0; more = nextTrials(flow, baseline, maxIncrease).more) {
      flow.trials.push(...takeTrials(agent, more, random));
    }
    totals.trials += flow.trials.length;
    return summarizeFlow(flow);
  };

  for (let count = 0; count < runs; count++) {
    const baseline = new Baseline(ids.map(measure));
    const results = ids.map((id, index) => run(id, index < changed ? { ...before, ...after } : before, baseline));
    totals[applyGate(results, baseline, { maxIncrease }, { matrix: [], unfiltered: [] }).gate.outcome]++;
  }
  return {
    failed: totals.failed / runs,
    notGreen: (runs - totals.passed) / runs,
    trialsPerFlow: totals.trials / runs / flows,
  };
}

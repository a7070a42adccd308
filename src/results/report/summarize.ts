import type { TrialRecord } from '../../common/report.ts';
import type { Source } from '../../common/steps.ts';
import { truncate } from '../../common/text/format.ts';
import { mean } from '../stats/numbers.ts';
import { anytimeInterval, type Counts, passAtK, passHatK, wilsonInterval } from '../stats/rate.ts';
import { costOf, divideCost, sumCosts, sumTotals, toTotal } from './cost.ts';
import { isAgentTurn } from './failure.ts';
import type { FlowId } from './identity.ts';
import type { CellSummary, FlowResult, Rate, Report } from './model.ts';
import { modelOfAgent } from './phrases.ts';
import { costSamples, countPasses, isCounted, plannedTrials, scoreSamples } from './samples.ts';

const MAX_WARNINGS = 10;

/** What a run says of a flow, before anything is counted. */
export type RanFlow = Pick<FlowResult, keyof FlowId | keyof FlowTrials | 'outcome' | 'note' | 'errors' | 'retries'>;

/** A flow's trials, in the order in which they started, and the options that decided their number. */
export type FlowTrials = Pick<FlowResult, 'planned' | 'maxTrials' | 'auto' | 'pass' | 'stopEarly' | 'trials'>;

export function summarizeFlow({ trials, ...flow }: RanFlow): FlowResult {
  const counted = trials.filter(isCounted);
  const counts = countPasses(trials);
  const planned = plannedTrials({ ...flow, trials });
  const added = trials.length - planned.length;
  const rate =
    added > 0 && counts.counted > 0 ? { ...counts, ...anytimeInterval(counts) } : toRate(counts, flow.stopEarly);
  const unbiased = countPasses(planned);
  const scores = [...scoreSamples(counted)].map(([name, values]) => ({
    name,
    mean: mean(values),
    trials: values.length,
  }));
  const warnings = warningsOf(trials);
  const recording = trials.find(trial => trial.recording)?.recording;
  return {
    ...flow,
    rate,
    ...(rate.low !== undefined && { passAtK: passAtK(unbiased), passHatK: passHatK(unbiased) }),
    ...(added > 0 && { added }),
    ...(scores.length > 0 && { scores }),
    ...(warnings.length > 0 && { warnings }),
    resumed: trials.filter(trial => trial.resumed).length || undefined,
    inconclusive: trials.length - counted.length,
    sources: sourcesOf(trials),
    recording: recording && { model: recording.model, date: recording.date },
    cost: sumCosts(trials.map(costOf)),
    perTrial: counted.length > 0 ? divideCost(sumCosts(counted.map(costOf)), counted.length) : undefined,
    costSamples: costSamples(planned),
    trials,
  };
}

export function summarizeCell(name: string, flows: readonly FlowResult[]): CellSummary {
  const trials = flows.flatMap(flow => flow.trials);
  const outcomes = { passed: 0, failed: 0, inconclusive: 0, skipped: 0 };
  for (const flow of flows) outcomes[flow.outcome]++;
  return {
    name,
    outcomes,
    rate: toRate(
      countPasses(flows.flatMap(plannedTrials)),
      flows.some(flow => flow.stopEarly),
    ),
    cost: sumCosts(flows.map(flow => flow.cost)),
    sources: sourcesOf(trials),
    models: distinct(trials.flatMap(modelsOf)),
    isolation: distinct(
      trials.flatMap(
        ({ isolation, source, steps }) => (source !== 'replayed' && steps.some(isAgentTurn) && isolation) || [],
      ),
    ),
    unavoidableInstructions: distinct(trials.flatMap(trial => trial.agent?.unavoidableInstructions ?? [])),
  };
}

export function summarizeReplay(flows: readonly FlowResult[]): Report['replay'] {
  const replayed = flows.flatMap(flow => flow.trials.filter(trial => trial.source === 'replayed'));
  if (replayed.length === 0) return undefined;
  const savedMs = replayed.reduce((sum, trial) => sum + (trial.recording?.durationMs ?? 0) - trial.durationMs, 0);
  const savedTokens = sumTotals(replayed.map(trial => toTotal(trial.recording?.tokens)));
  return { trials: replayed.length, savedMs: Math.max(0, savedMs), savedTokens };
}

export function modelOf(trial: TrialRecord): string | undefined {
  return modelOfAgent(trial.agent, trial);
}

/** Of every role, and not of a judge. */
function modelsOf(trial: TrialRecord): string[] {
  const agents = [trial.agent, ...trial.steps.flatMap(step => (step.kind !== 'judge' && step.agent) || [])];
  return agents.flatMap(agent => modelOfAgent(agent, trial) ?? []);
}

function warningsOf(trials: readonly TrialRecord[]): string[] {
  const warnings = trials
    .flatMap(trial => trial.steps)
    .flatMap(({ gaps = [], hooks = [], fallbackModels = [] }) => [
      ...gaps.map(gap => gap.reason),
      ...hooks
        .filter(hook => hook.decision === 'failed')
        .map(({ event, message }) => `A ${event} hook failed${message ? `: ${message}` : '.'}`),
      ...fallbackModels.map(model => `${model} answered in place of the model that was asked for.`),
    ]);
  return [...new Set(warnings.map(warning => truncate(warning, 400)))].slice(0, MAX_WARNINGS);
}

export function toRate(counts: Counts, stopEarly = false): Rate {
  // When the results decide how many trials run, the interval no longer covers what it claims to.
  return stopEarly || counts.counted === 0 ? counts : { ...counts, ...wilsonInterval(counts) };
}

function sourcesOf(trials: readonly TrialRecord[]): Source[] {
  return distinct(trials.map(trial => trial.source));
}

function distinct<Text extends string>(texts: readonly Text[]): Text[] {
  return [...new Set(texts)].sort();
}

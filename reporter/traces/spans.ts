// A trial as spans, by OpenTelemetry's conventions for generative AI. Its record has its secrets masked already.
import type { ReportedStep, TrialRecord } from '../../src/common/report.ts';
import { isProgramStep, type ToolRecord } from '../../src/common/steps.ts';
import type { FlowId } from '../../src/results/report/identity.ts';
import { modelOfAgent } from '../../src/results/report/phrases.ts';
import { scoreOf } from '../../src/results/report/samples.ts';
import type { Attributes, Span } from './otlp.ts';

const VENDORS: Partial<Record<string, string>> = { codex: 'openai', claude: 'anthropic' };
const LABELS = { passed: 'pass', failed: 'fail', inconclusive: 'inconclusive' };

export interface TracedTrial {
  flow: FlowId;
  /** Counts from 1. */
  number: number;
  trial: TrialRecord;
}

/** Gives its argument only where content was asked for. All that a user or an agent wrote goes through it. */
type Content = <Value>(value: Value) => Value | undefined;

export function trialSpan({ flow, number, trial }: TracedTrial, withContent: boolean): Span {
  const content: Content = value => (withContent ? value : undefined);
  const { outcome, error } = trial;
  const children = trial.steps.map(step => stepSpan(step, trial, content));
  const end = children.reduce((last, span) => Math.max(last, span.end), 0) || Date.now();
  const score = outcome === 'inconclusive' ? undefined : Number(outcome === 'passed');
  // The scores of judges and `verify` steps are on their own spans.
  const stepScores = new Set(trial.steps.filter(step => scoreOf(step) !== undefined).map(step => step.name));
  const ownScores = Object.entries(trial.scores ?? {}).filter(([name]) => !stepScores.has(name));
  return {
    name: `invoke_workflow ${flow.name}`,
    start: children.reduce((first, span) => Math.min(first, span.start), end - trial.durationMs),
    end,
    attributes: {
      'gen_ai.operation.name': 'invoke_workflow',
      'gen_ai.workflow.name': flow.name,
      'code.file.path': flow.file,
      'agenttaskflow.cell': flow.cell,
      'agenttaskflow.trial': number,
      'agenttaskflow.source': trial.source,
      'agenttaskflow.isolation': trial.isolation,
    },
    error: error && { type: error.name, message: content(error.message) },
    events: [
      evaluation(flow.name, score, LABELS[outcome], content(error?.message)),
      ...ownScores.map(([name, value]) => evaluation(name, value)),
    ],
    children,
  };
}

function stepSpan(step: ReportedStep, trial: TrialRecord, content: Content): Span {
  const { kind, name, prompt, startedAt, durationMs, error, value } = step;
  const score = scoreOf(step);
  // A step without a name of its own is named after its prompt.
  const isOwnName = !oneLine(prompt).includes(oneLine(name).replace(/…$/, '').slice(0, 20));
  const shownName = isOwnName ? name : content(name);
  const span: Span = {
    name: kind,
    start: startedAt,
    end: startedAt + durationMs,
    attributes: { 'agenttaskflow.step.kind': kind, 'agenttaskflow.step.name': shownName },
    error: error && { type: error.name, message: content(error.message) },
  };
  const answer = kind === 'check' || kind === 'assert' ? value : undefined;
  if (score !== undefined || typeof answer === 'boolean') {
    const label = LABELS[error || !hasPassed(step) ? 'failed' : 'passed'];
    span.events = [evaluation(shownName ?? kind, score ?? Number(answer), label, content(step.reason))];
  }
  if (isProgramStep(kind)) return span;

  const agent = step.agent ?? trial.agent;
  const agentName = kind === 'judge' ? kind : (step.role ?? agent?.provider ?? 'agent');
  const model = modelOfAgent(agent, trial);
  // A replayed step carries the usage of its recording, and used nothing itself.
  const usage = trial.source === 'replayed' ? undefined : step.usage;
  const attributes: Attributes = {
    ...span.attributes,
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.provider.name': agent && (VENDORS[agent.provider] ?? agent.provider),
    'gen_ai.agent.name': agentName,
    'gen_ai.agent.version': agent?.version,
    'gen_ai.conversation.id': [trial.runId, ...(agentName === agent?.provider ? [] : [agentName])].join('/'),
    'gen_ai.request.model': step.fallbackModels ? undefined : model,
    'gen_ai.response.model': step.fallbackModels?.at(-1) ?? model,
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage?.cachedInputTokens,
    'agenttaskflow.usage.usd': usage?.usd,
    'gen_ai.input.messages': content(prompt) && message('user', prompt),
    'gen_ai.output.messages': content(step.text) && message('assistant', step.text!, error ? 'error' : 'stop'),
  };
  const children = step.tools?.map(tool => toolSpan(tool, span, content));
  return { ...span, name: `invoke_agent ${agentName}`, attributes, children };
}

function toolSpan({ name, id, input, result, ok, startedAt, endedAt }: ToolRecord, step: Span, content: Content): Span {
  // An older recording has no times, and a replayed call's may be those of the day it was recorded.
  const within = (time: number): number => Math.min(Math.max(time, step.start), step.end);
  return {
    name: `execute_tool ${name}`,
    start: within(startedAt ?? step.start),
    end: within(endedAt ?? step.end),
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.call.id': id,
      'gen_ai.tool.call.arguments': JSON.stringify(content(input)),
      'gen_ai.tool.call.result': content(result),
    },
    error: ok === false && endedAt !== null ? { type: 'tool_error' } : undefined,
  };
}

function hasPassed({ kind, value, score }: ReportedStep): boolean {
  if (kind === 'verify') return score === 1;
  return (kind === 'judge' ? (value as { pass?: boolean } | undefined)?.pass : value) === true;
}

function evaluation(
  name: string,
  value?: number,
  label?: string,
  explanation?: string,
): NonNullable<Span['events']>[0] {
  const attributes = {
    'gen_ai.evaluation.name': name,
    'gen_ai.evaluation.score.value': value,
    'gen_ai.evaluation.score.label': label,
    'gen_ai.evaluation.explanation': explanation,
  };
  return { name: 'gen_ai.evaluation.result', attributes };
}

function message(role: string, content: string, finishReason?: string): string {
  return JSON.stringify([{ role, parts: [{ type: 'text', content }], finish_reason: finishReason }]);
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

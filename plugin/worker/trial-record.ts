import { join } from 'node:path';
import type { Outcome, TrialRecord } from '../../src/shared/report.ts';
import type { Source, StepRecord } from '../../src/shared/steps.ts';
import { isScripted } from '../../src/options/settings.ts';
import type { TakenStep } from '../../src/flow/runtime.ts';
import type { Masker } from '../../src/shared/secrets/index.ts';
import { truncate } from '../../src/shared/text/format.ts';
import type { Attempt } from './attempt.ts';
import { addContext, locate } from './failure.ts';
import { endsCell } from './faults.ts';

const MAX_TEXT = 200_000;

interface Ending {
  outcome: Outcome;
  /** The step whose error ended the try. */
  thrown: TakenStep | undefined;
  keepsWorkspace: boolean;
  masker: Masker;
  root: string;
}

/** Gives the record of a try. The test's first error is also told which step it is about. */
export function describeTrial(
  attempt: Attempt,
  { outcome, thrown, keepsWorkspace, masker, root }: Ending,
): TrialRecord {
  const { run, replayed, durationMs } = attempt;
  const steps = attempt.steps.map(step => {
    const record = shortened(masker.value(step.record));
    return 'error' in step && step !== thrown ? { ...record, handled: true } : record;
  });
  const agent = attempt.steps.findLast(step => step.agent && step.record.kind !== 'judge')?.agent;
  const record: TrialRecord = {
    runId: run?.runId ?? '',
    outcome,
    source: sourceOf(attempt),
    durationMs,
    steps,
    agent: agent && masker.value({ provider: agent.provider, ...agent.state.info }),
  };
  // Live, the flow would have taken its own time as well as the agent's.
  if (replayed) record.recording = { ...replayed, durationMs: replayed.durationMs + durationMs };

  const [error] = attempt.errors;
  if (!error) return record;
  const step = thrown ? steps[attempt.steps.indexOf(thrown)] : steps.at(-1);
  const location = locate(error, attempt.task.file.filepath, root);
  record.error = { name: error.name ?? 'Error', message: error.message, stepId: step?.id, location };
  if (keepsWorkspace && run?.hasWorkspace) record.workspace = run.cwd;

  // Vitest prints equal errors once, and one that ends a cell is the same for all its flows.
  if (!endsCell(error)) {
    addContext(error, step, {
      Logs: run && (step ? join(run.dir, 'steps', step.id) : run.dir),
      Workspace: record.workspace,
    });
  }
  // On GitHub, Vitest annotates each error that has a line, where only failures belong.
  if (endsCell(error) || (outcome === 'inconclusive' && process.env.GITHUB_ACTIONS)) {
    error.stack = `${error.name}: ${error.message}`;
  }
  return record;
}

/** The record is copied to the main thread and into each report, where nobody reads megabytes. */
function shortened(record: StepRecord): StepRecord {
  const cut = (text: string): string =>
    text.length <= MAX_TEXT
      ? text
      : `${truncate(text, MAX_TEXT)}\n[Cut. The step's log has all ${text.length} characters.]`;
  const attempts = record.attempts.map(({ input, output, issues }) => ({
    input: cut(input),
    output: output && cut(output),
    issues,
  }));
  return { ...record, attempts, prompt: cut(record.prompt), text: record.text && cut(record.text) };
}

/** A trial is live only if all of it was. */
function sourceOf({ steps, plan }: Attempt): Source {
  const sources = steps.map(step => step.source);
  if (sources.length === 0) return plan && isScripted(plan.settings) ? 'scripted' : 'live';
  return sources.includes('replayed') ? 'replayed' : sources.includes('scripted') ? 'scripted' : 'live';
}

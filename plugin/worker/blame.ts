// Whose failure a try was. Only the agent's own failures count in its pass rate.
import { statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { TakenStep } from '../../src/flow/runtime.ts';
import { NO_SPACE } from '../../src/common/faults.ts';
import type { Outcome } from '../../src/common/report.ts';
import { isProgramStep, type StepRecord } from '../../src/common/steps.ts';
import type { Attempt } from './attempt.ts';
import { isAfterClose, isFatal, isOutage, isPlayable } from './faults.ts';

const FULL_BYTES = 1024 ** 2;
/** A program that ran out of space may have removed what it wrote, as a package manager does. */
const NEARLY_FULL_BYTES = 1024 ** 3;

export function outcomeOf(attempt: Attempt): Outcome {
  const { task, errors, steps } = attempt;
  if (task.result!.state === 'skip') return 'inconclusive';
  if (errors.length === 0) return 'passed';
  if (errors.some(isFatal)) return 'failed';
  // With no failed step of its own, it was an earlier flow of the file that closed their agent.
  const neverBegan = steps.every(step => !('error' in step)) && errors.every(isAfterClose);
  // The first error is the cause, and the others may follow from it.
  return neverBegan || isOutage(errors[0]!) ? 'inconclusive' : 'failed';
}

/** The error of an outage that no later turn recovered from. Whatever the flow concluded after it rests on no answer. */
export function findLastingOutage(steps: readonly TakenStep[]): Error | undefined {
  for (const [index, step] of steps.entries()) {
    const { error, source, record } = step;
    if (!(error instanceof Error) || !isOutage(error) || (source !== 'live' && isPlayable(error))) continue;
    const recovers = (later: TakenStep): boolean =>
      speakerOf(later.record) === speakerOf(record) && later.record.text !== undefined;
    if (!steps.slice(index + 1).some(recovers)) return error;
  }
  return undefined;
}

/** A judge's answer doesn't show that the agent is back, nor does a program's output. */
function speakerOf({ kind }: StepRecord): string {
  return isProgramStep(kind) || kind === 'judge' ? kind : 'agent';
}

/** The folder whose disk has filled up during a failed try. Its free space is checked, since a program can print anything. */
export function findFullDisk({ run, steps, errors }: Attempt): string | undefined {
  const outputs = steps.flatMap(({ record }) => [record.text, ...(record.commands ?? []).map(({ output }) => output)]);
  const isReported = [...outputs, ...errors.map(({ message }) => message)].some(text => NO_SPACE.test(text ?? ''));
  const folders = [run?.cwd, run?.dir, tmpdir()].filter(folder => folder !== undefined);
  return folders.find(folder => freeBytes(folder) < (isReported ? NEARLY_FULL_BYTES : FULL_BYTES));
}

function freeBytes(folder: string): number {
  try {
    const { bavail, bsize, blocks } = statfsSync(folder);
    // A file system that keeps no count, as some network ones, reports no blocks at all.
    return blocks === 0 ? Infinity : bavail * bsize;
  } catch {
    return Infinity;
  }
}

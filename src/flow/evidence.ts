import { StateError } from '../shared/errors.ts';
import type { StepEvidence, StepRecord } from '../shared/steps.ts';

const NO_WORKSPACE = 'only a workspace is watched for changes. Set the workspace option';
const NOT_REPORTED = 'the provider did not report it';
const WHY_UNKNOWN = {
  commands: NOT_REPORTED,
  tools: NOT_REPORTED,
  usage: NOT_REPORTED,
  changes: NO_WORKSPACE,
  diff: NO_WORKSPACE,
} as const;

/** A step as its flow sees it. An empty list in place of what nobody tracked would let `.not` matchers pass. */
export function toEvidence(record: StepRecord): StepEvidence {
  const { name, text = '', value, reason, durationMs, corrections } = record;
  const evidence = { name, text, value, reason, durationMs, corrections };
  for (const key of Object.keys(WHY_UNKNOWN) as (keyof typeof WHY_UNKNOWN)[]) {
    const untracked = (): never => {
      throw new StateError(`"${key}" of step "${name}" is unknown: ${WHY_UNKNOWN[key]}.`);
    };
    const known = record[key];
    Object.defineProperty(evidence, key, known === undefined ? { get: untracked } : { value: known, enumerable: true });
  }
  return evidence as StepEvidence;
}

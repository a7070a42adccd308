import { StateError } from '../common/errors.ts';
import type { StepEvidence, StepRecord } from '../common/steps.ts';

const NO_WORKSPACE = 'only a workspace is watched for changes. Set the workspace option';
const NOT_REPORTED = 'the provider did not report it, or the recording is older than this field';
const WHY_UNKNOWN = {
  commands: NOT_REPORTED,
  tools: NOT_REPORTED,
  skills: NOT_REPORTED,
  hooks: NOT_REPORTED,
  usage: NOT_REPORTED,
  changes: NO_WORKSPACE,
  diff: NO_WORKSPACE,
};
const CALL_DETAILS = ['id', 'order', 'startedAt', 'endedAt', 'ok'];

/** A step as its flow sees it. An empty list in place of what nobody tracked would let `.not` matchers pass. */
export function toEvidence(record: StepRecord): StepEvidence {
  const { name, text = '', value, reason, durationMs, corrections, gaps = [], questions = [] } = record;
  const step = `step "${name}"`;
  const known = {
    ...record,
    commands: record.commands?.map(call => throwFor(CALL_DETAILS, { ...call }, `a command of ${step}`)),
    tools: record.tools?.map(call => throwFor([...CALL_DETAILS, 'result'], { ...call }, `a tool call of ${step}`)),
  };
  const evidence: Record<string, unknown> = { name, text, value, reason, durationMs, corrections, gaps, questions };
  for (const key of Object.keys(WHY_UNKNOWN) as (keyof typeof WHY_UNKNOWN)[]) {
    if (known[key] === undefined) throwFor([key], evidence, step, WHY_UNKNOWN[key]);
    else evidence[key] = known[key];
  }
  return evidence as unknown as StepEvidence;
}

/** Makes each of `keys` that `target` lacks throw when it is read. */
function throwFor(keys: string[], target: object, owner: string, why = NOT_REPORTED): object {
  for (const key of keys.filter(each => Reflect.get(target, each) === undefined)) {
    const get = (): never => {
      throw new StateError(`"${key}" of ${owner} is unknown: ${why}.`);
    };
    Object.defineProperty(target, key, { get, enumerable: false });
  }
  return target;
}

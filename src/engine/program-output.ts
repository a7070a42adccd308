import type { Launcher } from '../common/launcher.ts';
import type { ExecResult } from '../common/steps.ts';
import type { Step } from './step.ts';

const RECORDED_OUTPUT = 64 * 1024;
const SHOWN_OUTPUT = 4000;

/** Puts a program's result into its step's record, and gives the end of its output for a message. */
export function recordOutput(step: Step, { exitCode, stdout, stderr }: ExecResult, launcher: Launcher): string {
  const output = step.mask(stdout + stderr);
  step.record.text = output.slice(-RECORDED_OUTPUT);
  step.record.value = { exitCode };
  step.emit({ type: 'output', attempt: 0, text: step.record.text });
  return [output.trim().slice(-SHOWN_OUTPUT), exitCode !== 0 && launcher.explain(output)].filter(Boolean).join('\n');
}

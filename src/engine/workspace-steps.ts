import { ConfigError, ExecError } from '../common/errors.ts';
import type { Caller, CopyRequest, ExecRequest, ProgramRequest, StepResult } from '../common/host.ts';
import type { ExecResult } from '../common/steps.ts';
import { recordOutput } from './program-output.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';

/** A run or one of its agents. */
type Place = Pick<Run, 'workspace' | 'cwd'>;

export async function programStep(
  run: Run,
  place: Place,
  request: ProgramRequest,
  caller: Caller,
): Promise<StepResult> {
  const prompt = [request.command, ...(request.args ?? [])].join(' ');
  run.hide(request.env);
  return run.step<unknown>({ ...request, prompt }, caller, run.source, async step => {
    step.emit({ type: 'input', attempt: 0, text: prompt });
    run.recording?.noteProgram(prompt);
    if (request.kind === 'verify')
      return (await import('./verify-step.ts')).verify(run, place.workspace, request, step);
    if (request.kind === 'serve') return (await import('./serve-step.ts')).serve(run, request, step);
    return exec(run, place, request, step);
  });
}

async function exec(
  run: Run,
  { workspace, cwd }: Place,
  { command, args, env, reject = true }: ExecRequest,
  step: Step,
): Promise<ExecResult> {
  const { execProgram } = await import('../workspace/exec.ts');
  const { inheritedEnv } = run;
  const { launcher } = await (workspace ? run.box(workspace) : (await run.boxes()).ofCwd());
  const result = await execProgram({ command, args, launcher, cwd, inheritedEnv, env, signal: step.signal });
  const shown = recordOutput(step, result, launcher);
  if (result.exitCode === 0 || !reject) return result;
  const problem = `"${step.record.prompt}" exited with code ${result.exitCode}`;
  throw new ExecError(`${problem}${shown ? `:\n${shown}` : '.'}`, result);
}

export function copyStep(
  run: Run,
  { workspace }: Place,
  request: CopyRequest,
  caller: Caller,
): Promise<StepResult<void>> {
  const { from, to } = request;
  return run.step({ ...request, kind: 'copy', prompt: from }, caller, run.source, async () => {
    if (!workspace) throw new ConfigError('step.copy lays files into a workspace. Set the workspace option.');
    await workspace.copy(from, to);
  });
}

import { ConfigError, ExecError } from '../shared/errors.ts';
import type { Caller, CopyRequest, ExecRequest, StepResult } from '../shared/host.ts';
import type { ExecResult } from '../shared/steps.ts';
import type { Run } from './run.ts';

const RECORDED_OUTPUT = 64 * 1024;
const SHOWN_OUTPUT = 4000;

export async function execStep(run: Run, request: ExecRequest, caller: Caller): Promise<StepResult<ExecResult>> {
  const { command, args, env, reject } = request;
  const prompt = [command, ...(args ?? [])].join(' ');
  run.hide(request.env);
  return run.step({ ...request, kind: 'exec', prompt }, caller, run.source, async step => {
    const { execProgram } = await import('../workspace/exec.ts');
    const { cwd, inheritedEnv } = run;
    step.emit({ type: 'input', attempt: 0, text: prompt });
    run.recording?.noteProgram(prompt);
    const { launcher } = await run.box();
    const result = await execProgram({ command, args, launcher, cwd, inheritedEnv, env, signal: step.signal });
    const output = step.mask(result.stdout + result.stderr);
    step.record.text = output.slice(-RECORDED_OUTPUT);
    step.record.value = { exitCode: result.exitCode };
    step.emit({ type: 'output', attempt: 0, text: step.record.text });
    if (result.exitCode === 0 || !reject) return result;
    const shown = [output.trim().slice(-SHOWN_OUTPUT), launcher.explain(output)].filter(Boolean).join('\n');
    throw new ExecError(`"${prompt}" exited with code ${result.exitCode}${shown ? `:\n${shown}` : '.'}`, result);
  });
}

export function copyStep(run: Run, request: CopyRequest, caller: Caller): Promise<StepResult<void>> {
  const { from, to } = request;
  return run.step({ ...request, kind: 'copy', prompt: from }, caller, run.source, async () => {
    if (!run.workspace) throw new ConfigError('step.copy lays files into a workspace. Set the workspace option.');
    await run.workspace.copy(from, to);
  });
}

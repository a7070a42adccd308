import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { AGENT_VARIABLE, childEnv, type ProgramOptions, type ProgramResult, runProgram } from '../../process/index.ts';
import type { DriverHost, Launch } from '../../common/driver.ts';

interface Agent {
  launch: Launch;
  host: DriverHost;
}

interface Files {
  read(path: string): Promise<string>;
  write(path: string, text: string): Promise<unknown>;
}

const OWN_FILES: Files = {
  read: path => readFile(path, 'utf8'),
  write: (path, text) => mkdir(dirname(path), { recursive: true }).then(() => writeFile(path, text)),
};

export async function runAsAgent(
  { launch, host }: Agent,
  [program = '', ...args]: readonly string[],
  options: Partial<ProgramOptions>,
): Promise<ProgramResult> {
  const launcher = (await host.launcher.open?.()) ?? host.launcher;
  const env = childEnv(launcher.inherit(launch.inheritedEnv), { ...launch.env, [AGENT_VARIABLE]: '1' });
  return runProgram(program, args, { ...options, launcher, cwd: launch.cwd, env });
}

/** The files as the agent sees them. This process is outside its box, so there a program does the work. */
export function filesOf(agent: Agent): Files {
  if (agent.host.launcher.isolation === 'none') return OWN_FILES;
  const sh = async (script: string, path: string, input?: string): Promise<string> => {
    const { exitCode, stdout, stderr, truncated } = await runAsAgent(agent, ['sh', '-c', script, 'sh', path], {
      input,
    });
    if (exitCode !== 0 || truncated) throw new Error(stderr.trim() || `${path} is too large.`);
    return stdout;
  };
  return {
    read: path => sh('cat "$1"', path),
    write: (path, text) => sh('mkdir -p "${1%/*}/" && cat > "$1"', path, text),
  };
}

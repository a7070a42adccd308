import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { childEnv, runProgram } from '../../process/index.ts';
import type { DriverHost, Launch } from '../../shared/driver.ts';

interface Files {
  read(path: string): Promise<string>;
  write(path: string, text: string): Promise<unknown>;
}

const OWN_FILES: Files = {
  read: path => readFile(path, 'utf8'),
  write: (path, text) => mkdir(dirname(path), { recursive: true }).then(() => writeFile(path, text)),
};

/** The files as the agent sees them. This process is outside its box, so there a program does the work. */
export function filesOf({ launch, host: { launcher } }: { launch: Launch; host: DriverHost }): Files {
  if (launcher.isolation === 'none') return OWN_FILES;
  const sh = async (script: string, path: string, input?: string): Promise<string> => {
    const options = { launcher, cwd: launch.cwd, env: childEnv(launch.inheritedEnv), input };
    const { exitCode, stdout, stderr, truncated } = await runProgram('sh', ['-c', script, 'sh', path], options);
    if (exitCode !== 0 || truncated) throw new Error(stderr.trim() || `${path} is too large.`);
    return stdout;
  };
  return {
    read: path => sh('cat "$1"', path),
    write: (path, text) => sh('mkdir -p "${1%/*}/" && cat > "$1"', path, text),
  };
}

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Launcher } from '../shared/launcher.ts';

// Bash reads this before each command. With job control, a background job gets a process group of its own.
const JOB_CONTROL = `case "\${BASH_EXECUTION_STRING//&&} " in
  *setsid*) ;;
  *[!\\<\\>\\|]\\&[!\\>]*) kill -0 -- -$$ 2> /dev/null && set -m ;;
esac
`;

/** Codex kills a command's process group when the command ends. This lets `server &` live on, as it does on Claude Code. */
export function keepingBackgroundJobs(launcher: Launcher): Launcher {
  const BASH_ENV = join(launcher.tempDir, 'job-control.sh');
  writeFileSync(BASH_ENV, JOB_CONTROL);
  return { ...launcher, wrap: program => launcher.wrap({ ...program, env: { BASH_ENV, ...program.env } }) };
}

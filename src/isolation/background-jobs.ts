import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Launcher } from '../common/launcher.ts';
import { textOf } from './files.ts';
import { kindOf, type Rule } from './view.ts';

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

/** Codex takes its shell from the user's account, and only Bash has job control without a terminal. */
export function bashAsLoginShell(folder: string): Rule[] {
  const accounts = textOf('/etc/passwd');
  const own = new RegExp(`^((?:[^:\\n]*:){2}${process.getuid?.()}:.*:).*$`, 'm');
  if (!kindOf('/bin/bash') || own.exec(accounts)?.[0].endsWith('/bash') !== false) return [];
  const from = join(folder, 'passwd');
  writeFileSync(from, accounts.replace(own, '$1/bin/bash'));
  return [{ path: '/etc/passwd', access: 'read', from }];
}

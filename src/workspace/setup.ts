import { ExecError, WorkspaceError } from '../shared/errors.ts';
import { splitWords } from '../shared/text/words.ts';
import { type ExecSpec, execProgram } from './exec.ts';

const SHOWN_OUTPUT = 4000;

export async function runSetup(commands: readonly string[], spec: Omit<ExecSpec, 'command'>): Promise<void> {
  // A mistake in the last command shouldn't wait for the first to install its packages.
  for (const command of commands) splitWords(command);
  for (const command of commands) {
    const { exitCode, stdout, stderr } = await execProgram({ ...spec, command }).catch((error: unknown) => {
      throw error instanceof ExecError ? new WorkspaceError(`setup: ${error.message}`) : error;
    });
    if (exitCode === 0) continue;
    const output = [stdout, stderr].map(text => text.trim().slice(-SHOWN_OUTPUT)).filter(Boolean);
    throw new WorkspaceError([`setup: \`${command}\` ended with exit code ${exitCode}.`, ...output].join('\n'));
  }
}

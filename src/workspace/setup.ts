import { ExecError, WorkspaceError } from '../common/errors.ts';
import { splitWords } from '../common/text/words.ts';
import { type ExecSpec, execProgram } from './exec.ts';

const SHOWN_OUTPUT = 4000;

/** Runs one command of `setup`, and shows the user that it is running. */
export type SetupWatcher = (command: string, run: () => Promise<void>) => Promise<void>;

export async function runSetup(
  commands: readonly string[],
  spec: Omit<ExecSpec, 'command'>,
  watch: SetupWatcher = (_, run) => run(),
): Promise<void> {
  // A mistake in the last command shouldn't wait for the first to install its packages.
  for (const command of commands) splitWords(command);
  for (const command of commands) await watch(command, () => runCommand({ ...spec, command }));
}

async function runCommand(spec: ExecSpec): Promise<void> {
  const { exitCode, stdout, stderr } = await execProgram(spec).catch((error: unknown) => {
    throw error instanceof ExecError ? new WorkspaceError(`setup: ${error.message}`) : error;
  });
  if (exitCode === 0) return;
  const output = [stdout, stderr].map(text => text.trim().slice(-SHOWN_OUTPUT)).filter(Boolean);
  throw new WorkspaceError([`setup: \`${spec.command}\` ended with exit code ${exitCode}.`, ...output].join('\n'));
}

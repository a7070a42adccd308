import { Command } from 'commander';
import { plainText } from '../common/text/plain.ts';
import { addBaselineCommand } from './commands/baseline.ts';
import { addCleanCommand } from './commands/clean.ts';
import { addDoctorCommand } from './commands/doctor.ts';
import { addInitCommand } from './commands/init.ts';
import { addMineCommand } from './commands/mine.ts';
import { addReportCommand } from './commands/report.ts';
import { addRunsCommand } from './commands/runs.ts';
import { OWN_MANIFEST } from './manifest.ts';

const ABOUT = `Runs a TypeScript or JavaScript flow, with no type check. Everything after
the file's name goes to the flow, and the exit code is the flow's.`;

/** Everything that `atf` does but running a file. */
export async function runCommand(args: string[]): Promise<void> {
  const program = new Command('atf')
    .usage('FILE [args…]\n       atf COMMAND [options]')
    .description(ABOUT)
    .version(OWN_MANIFEST.version, '-v, --version')
    .showHelpAfterError('See atf --help.');
  addInitCommand(program);
  addMineCommand(program);
  addDoctorCommand(program);
  addRunsCommand(program);
  addCleanCommand(program);
  addBaselineCommand(program);
  addReportCommand(program);
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    console.error(`atf: ${plainText((error as Error).message)}`);
    process.exitCode = 1;
  }
}

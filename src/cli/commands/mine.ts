import { type Command, InvalidArgumentError, Option } from 'commander';
import type { MineOptions } from '../../mine/index.ts';

const STOP_SIGNALS = { SIGINT: 130, SIGTERM: 143 };

export function addMineCommand(program: Command): void {
  program
    .command('mine')
    .description('write a flow for each past commit whose tests fail before it and pass after it')
    .argument('[range]', 'the commits to look at, such as v1.0..HEAD; the last 100 by default')
    .requiredOption('--test <command>', 'runs the tests, and writes a JUnit XML report')
    .requiredOption('--junit <file>', 'where that command writes its report')
    .option(
      '--setup <command>',
      "installs a revision's packages; may be repeated",
      (command, all: string[]) => [...all, command],
      [],
    )
    .option('--out <dir>', 'where the flows go', 'flows/mined')
    .option('--limit <n>', 'stop at this many tasks', toCount)
    .addOption(new Option('--describe <provider>', 'have this agent write the prompts').choices(['codex', 'claude']))
    .action(run);
}

function toCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

async function run(range: string | undefined, options: MineOptions): Promise<void> {
  const { mine } = await import('../../mine/index.ts');
  const stop = new AbortController();
  for (const [signal, exitCode] of Object.entries(STOP_SIGNALS)) {
    process.once(signal, () => {
      process.exitCode = exitCode;
      stop.abort();
    });
  }
  try {
    if ((await mine({ ...options, range }, stop.signal)) === 0) process.exitCode ??= 1;
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    console.log('\nStopped. The same command goes on from here.');
  }
}

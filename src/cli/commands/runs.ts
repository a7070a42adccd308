import { resolve } from 'node:path';
import type { Command } from 'commander';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';
import { listRuns } from '../../store/inventory.ts';
import { table } from '../table.ts';

export function addRunsCommand(program: Command): void {
  program
    .command('runs')
    .description('list the saved runs, oldest first')
    .option('--state-dir <folder>', 'where runs are kept', DEFAULT_STATE_DIR)
    .option('--json', 'print JSON')
    .action(({ stateDir, json }: { stateDir: string; json?: true }) => {
      const runs = listRuns(resolve(stateDir));
      if (json) return console.log(JSON.stringify(runs, undefined, 2));
      if (runs.length === 0) return console.log(`No runs in ${resolve(stateDir)}`);
      const rows = runs.map(run => [
        run.runId,
        run.status,
        `${run.steps}`,
        `${run.checkpoints}`,
        localTime(run.updatedAt),
      ]);
      console.log(table([['RUN', 'STATUS', 'STEPS', 'CHECKPOINTS', 'UPDATED'], ...rows]));
    });
}

function localTime(time: number): string {
  const offsetMs = new Date(time).getTimezoneOffset() * 60_000;
  return new Date(time - offsetMs).toISOString().slice(0, 16).replace('T', ' ');
}

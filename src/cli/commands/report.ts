import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { findReport } from '../../results/report/read.ts';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' };

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description("open the last run's report in the browser")
    .option('--state-dir <folder>', "the folder that holds the run's report.html", DEFAULT_STATE_DIR)
    .option('--no-open', 'only print its address')
    .action(({ stateDir, open }: { stateDir: string; open: boolean }) => {
      const { href } = pathToFileURL(findReport(resolve(stateDir), 'html'));
      console.log(href);
      if (open) openInBrowser(href);
    });
}

function openInBrowser(url: string): void {
  const opener = process.env.BROWSER || (OPENERS[process.platform] ?? 'xdg-open');
  spawn(opener, [url], { detached: true, stdio: 'ignore' })
    .on('error', () => console.error(`"${opener}" could not be started. Open the address above in a browser.`))
    .unref();
}

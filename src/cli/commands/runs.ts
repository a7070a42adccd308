import { resolve } from 'node:path';
import type { Command } from 'commander';
import { truncate } from '../../common/text/format.ts';
import { plainLine } from '../../common/text/plain.ts';
import { DEFAULT_STATE_DIR } from '../../store/folders.ts';
import { findRun, listRuns, type RunSummary } from '../../store/inventory.ts';
import type { RunDetails } from '../../store/run-details.ts';
import { table } from '../table.ts';

const MAX_SHOWN_CHARS = 200;

export function addRunsCommand(program: Command): void {
  program
    .command('runs')
    .description('list the saved runs, oldest first, or show one')
    .argument('[run]', "show this run: its steps and workspaces, and a scene's calls and open questions")
    .option('--state-dir <folder>', 'where runs are kept', DEFAULT_STATE_DIR)
    .option('--json', 'print JSON')
    .action(async (name: string | undefined, options: { stateDir: string; json?: true }) => {
      const stateDir = resolve(options.stateDir);
      const runs = listRuns(stateDir);
      const print = <T>(data: T, describe: (data: T) => string): void =>
        console.log(options.json ? JSON.stringify(data, undefined, 2) : describe(data));
      if (name === undefined)
        return print(runs, () => (runs.length > 0 ? describeRuns(runs) : `No runs in ${stateDir}`));

      const run = findRun(runs, name);
      if (!run) throw new Error(`there is no run "${name}" in ${stateDir}. See atf runs.`);
      const { readRunDetails } = await import('../../store/run-details.ts');
      const { createMasker } = await import('../../common/secrets/index.ts');
      const details = await readRunDetails(run);
      const masker = createMasker(process.env);
      // Requests are stored with their true values.
      const questions = details.questions.map(question => ({ ...question, request: masker.value(question.request) }));
      print({ ...details, questions }, describeRun);
    });
}

function describeRuns(runs: RunSummary[]): string {
  const rows = runs.map(run => [run.runId, run.status, `${run.steps}`, `${run.checkpoints}`, localTime(run.updatedAt)]);
  return table([['RUN', 'STATUS', 'STEPS', 'CHECKPOINTS', 'UPDATED'], ...rows]);
}

function describeRun({ runId, status, updatedAt, calls, steps, questions, workspaces }: RunDetails): string {
  const stepsOf = Map.groupBy(steps, step => step.callId);
  const stepLines = (callId: string | undefined, depth: number): string[] =>
    (stepsOf.get(callId) ?? []).map(step =>
      line(depth, `step ${step.id} ${step.status}: ${step.role ? `${step.role}: ` : ''}${shortened(step.name ?? '')}`),
    );
  const tree = calls.flatMap(call => {
    const path = call.id.split('/');
    const notes = [call.status, call.point && `at point "${call.point}"`, call.inDoubt && 'in doubt'].filter(Boolean);
    return [
      line(path.length, `${decodeURIComponent(path.at(-1)!)}: ${notes.join(', ')}`),
      ...stepLines(call.id, path.length + 1),
    ];
  });
  const sections = {
    Calls: tree,
    Steps: [...stepsOf.keys()].flatMap(id => (calls.some(call => call.id === id) ? [] : stepLines(id, 1))),
    'In doubt (a resume asks redo about each)': calls
      .filter(call => call.inDoubt)
      .map(call => line(1, `${call.id} (${call.status})`)),
    'Open questions (runner.answer settles one)': questions.map(({ interaction, key, request, problem }) => {
      const failure = problem === undefined ? '' : ` (its send failed: ${shortened(problem)})`;
      return line(1, `${interaction}, key ${key}: ${shortened(JSON.stringify(request) ?? '')}${failure}`);
    }),
    Workspaces: Object.entries(workspaces).map(([owner, dir]) => line(1, owner ? `${owner}: ${dir}` : dir)),
  };
  const shown = Object.entries(sections).filter(([, lines]) => lines.length > 0);
  return [line(0, `Run ${runId}: ${status}, updated ${localTime(updatedAt)}`)]
    .concat(shown.map(([title, lines]) => [title, ...lines].join('\n')))
    .join('\n\n');
}

function line(depth: number, text: string): string {
  return '  '.repeat(depth) + plainLine(text);
}

function shortened(text: string): string {
  return truncate(text, MAX_SHOWN_CHARS);
}

function localTime(time: number): string {
  const offsetMs = new Date(time).getTimezoneOffset() * 60_000;
  return new Date(time - offsetMs).toISOString().slice(0, 16).replace('T', ' ');
}

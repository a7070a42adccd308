// `atf mine`: which commits to try, how many at once, and what to tell the user.
import { availableParallelism } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { findTool } from '../isolation/index.ts';
import { ConfigError } from '../common/errors.ts';
import { pathWithin } from '../common/paths.ts';
import { createMasker } from '../common/secrets/index.ts';
import { formatDuration, plural, truncate } from '../common/text/format.ts';
import { plainLine, plainText } from '../common/text/plain.ts';
import { splitWords } from '../common/text/words.ts';
import { DEFAULT_STATE_DIR } from '../store/folders.ts';
import { Repository } from '../workspace/git.ts';
import { type Commit, isCandidate, readCommits } from './commits.ts';
import { Miner, type MinerOptions, type Outcome, shortId } from './miner.ts';
import { type Packages, findPackages } from './packages.ts';

const MAX_AT_ONCE = 8;
const SHOWN_OUTPUT = 1500;

export interface MineOptions extends Omit<MinerOptions, 'packages'> {
  range?: string;
  /** Stops at this many tasks. */
  limit?: number;
}

/** Gives the number of tasks, those that were there already included. */
export async function mine(options: MineOptions, signal: AbortSignal): Promise<number> {
  const began = performance.now();
  const [cwd, inheritedEnv] = [process.cwd(), { ...process.env }];
  for (const command of [options.test, ...options.setup]) splitWords(command);
  const repository = await Repository.open(
    { cwd, inheritedEnv, signal },
    `atf mine reads git's history, and ${cwd} is in no repository.`,
  );
  const { top, subfolder } = repository;
  if (!pathWithin(top, resolve(cwd, options.junit)) || resolve(options.junit) === options.junit) {
    throw new ConfigError(`--junit: give the path that the test command writes to, relative to ${cwd}.`);
  }
  if ((await repository.text(['rev-parse', '--is-shallow-repository'])).trim() === 'true') {
    say('This is a shallow clone, so older commits are missing. "git fetch --unshallow" gets them.');
  }
  const commits = await readCommits(repository, options.range);
  const candidates = commits.filter(commit => isCandidate(commit, subfolder));
  say(`${candidates.length} of ${plural(commits.length, 'commit')} change both source and tests.`);

  const packages = options.setup.length === 0 ? findPackages(cwd, subfolder) : {};
  if (candidates.length > 0) await explainSurroundings(packages);
  const context = { cwd, inheritedEnv, top, subfolder, stateDir: join(cwd, DEFAULT_STATE_DIR) };
  const minerWith = (stop: AbortSignal): Miner =>
    new Miner(repository, { ...options, out: resolve(options.out), packages }, { ...context, signal: stop });
  const outcomes = await mineAll(candidates, minerWith, options.limit ?? Infinity, signal);
  summarize(outcomes, options, performance.now() - began);
  return outcomes.filter(({ type }) => type !== 'dropped').length;
}

async function mineAll(
  candidates: Commit[],
  minerWith: (stop: AbortSignal) => Miner,
  limit: number,
  signal: AbortSignal,
): Promise<Outcome[]> {
  const failure = new AbortController();
  const miner = minerWith(AbortSignal.any([signal, failure.signal]));
  const waiting = [...candidates];
  const outcomes: Outcome[] = [];
  // A commit that is being tried counts as a task, so that the limit holds and takes the newest ones.
  let tasks = 0;
  async function work(): Promise<void> {
    while (waiting.length > 0 && tasks < limit && !failure.signal.aborted) {
      const commit = waiting.shift()!;
      tasks++;
      const outcome = await miner.mine(commit);
      if (outcome.type === 'dropped') tasks--;
      outcomes.push(outcome);
      const subject = truncate(plainLine(commit.message.split('\n', 1)[0]!), 70);
      say(
        `[${outcomes.length}/${candidates.length}] ${shortId(commit)} ${subject}\n    ${plainLine(describe(outcome))}`,
      );
    }
  }
  const count = Math.min(MAX_AT_ONCE, Math.max(2, availableParallelism()));
  await Promise.all(Array.from({ length: count }, () => work().catch((error: unknown) => failure.abort(error))));
  failure.signal.throwIfAborted();
  return outcomes;
}

function describe(outcome: Outcome): string {
  if (outcome.type === 'dropped') return `dropped: ${outcome.reason}`;
  const file = relative('.', outcome.file);
  if (outcome.type === 'exists') return `kept ${file}, which exists already`;
  return `wrote ${file} (${plural(outcome.tests, 'test')} to fix${outcome.isThin ? ', thin prompt' : ''})`;
}

async function explainSurroundings(packages: Packages): Promise<void> {
  const tool = await findTool(process.env);
  if ('reason' in tool) say(`No sandbox can start here, so the tests run directly: ${tool.reason}`);
  if (Object.keys(packages).length > 0) say("Without --setup, each task uses this checkout's node_modules.");
  for (const [target, source] of Object.entries(packages)) {
    if (!source) say(`Tasks leave out ${target}, a release of this project that may hold their fixes.`);
  }
}

function summarize(outcomes: Outcome[], { out, setup }: MineOptions, ms: number): void {
  const tasks = outcomes.filter(({ type }) => type !== 'dropped').length;
  const thin = outcomes.filter(outcome => outcome.type === 'written' && outcome.isThin).length;
  if (tasks > 0) {
    say(`\n${plural(tasks, 'task')} in ${out}, and ${outcomes.length - tasks} dropped, after ${formatDuration(ms)}.`);
    if (thin > 0)
      say(
        `${plural(thin, 'prompt')} may be too thin: rewrite each that has a TODO, or delete its file and mine again with --describe.`,
      );
    return say('"npx atf init" adds the plugin if you lack it. Then run them with: npx vitest run --project flows');
  }
  say('\nNo task was found. A task is a commit whose tests fail without its change to the source, and pass with it.');
  const [output] = outcomes.flatMap(outcome => (outcome.type === 'dropped' ? (outcome.output?.trim() ?? []) : []));
  if (output === undefined) return say('Try a longer range, such as HEAD~500..HEAD, or HEAD for the whole history.');
  const check =
    setup.length > 0 ? '--test, --junit and --setup' : '--test and --junit, and give an install command as --setup';
  say(`Check ${check}.`);
  if (output) say(`One commit's output ended with:\n\n${createMasker(process.env).text(output).slice(-SHOWN_OUTPUT)}`);
}

function say(text: string): void {
  console.log(plainText(createMasker(process.env).text(text)));
}

// The small flow of `atf doctor --live`.
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { flow } from '../flow/flow.ts';
import { activeRuntime, setRuntime } from '../flow/active-runtime.ts';
import type { AsyncStep } from '../flow/types.ts';
import { findTool } from '../isolation/index.ts';
import { messageOf } from '../common/error-data.ts';
import { ProviderError } from '../common/errors.ts';
import type { AgentOptions, Provider } from '../common/options.ts';
import { formatDuration, truncate } from '../common/text/format.ts';
import { folderPrefix } from '../store/temp-folders.ts';
import type { Finding } from './table.ts';

const COMMAND = 'sh check.sh';
const MAX_TOKENS = 200_000;
const STEP_TIMEOUT_MS = 120_000;
const CHECKS = ['evidence', 'isolation', 'typed answer', 'conversation'] as const;

/** For each check: `true` if it held, or what was wrong. */
type Results = Partial<Record<(typeof CHECKS)[number], true | string>>;

export const COST: string =
  'two short prompts and one shell command, on its default model and your own login. ' +
  `It is stopped at ${MAX_TOKENS.toLocaleString('en')} tokens, most of which are the CLI's own cached instructions`;

/** Gives `undefined` for a CLI whose login is missing or refused, unless `hasLogin` says that it should work. */
export async function checkLive(provider: Provider, hasLogin: boolean): Promise<Finding[] | undefined> {
  const folder = mkdtempSync(join(tmpdir(), folderPrefix('doctor')));
  const decoy = { path: join(folder, 'outside.txt'), text: `outside-${randomInt(1e9)}` };
  writeFileSync(decoy.path, decoy.text);
  const box = await findTool(process.env);
  const options: AgentOptions = {
    provider,
    workspace: { files: { 'check.sh': checkScript(decoy.path) } },
    isolation: !('reason' in box),
    // With no box around it, the agent may run this one command.
    approvals: 'reason' in box ? ({ command }) => (command === COMMAND ? 'allow' : 'deny') : 'auto',
    budget: { tokens: MAX_TOKENS },
    timeoutMs: STEP_TIMEOUT_MS,
    maxCorrections: 2,
    stateDir: join(folder, 'runs'),
    display: false,
  };
  const results: Results = {};
  const spent = { tokens: 0, model: '', began: performance.now() };
  options.onEvent = event => {
    if (event.type === 'usage') spent.tokens += event.usage.inputTokens + event.usage.outputTokens;
    if (event.type === 'agent') spent.model = event.info.model ?? spent.model;
  };
  let failure: unknown;
  try {
    // Nobody wants the workspace, which a script keeps once it has changed, and any flow once it has failed.
    setRuntime({ ...activeRuntime(), keepsWork: false });
    await flow.async(options, step => converse(step, decoy, results).catch(error => void (failure = error)));
  } catch (error) {
    failure ??= error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  if (!hasLogin && failure instanceof ProviderError && failure.fault === 'login') return undefined;
  if ('reason' in box) results.isolation = `no box can start, since ${box.reason}. ${box.fix}`;

  const took = `${spent.tokens.toLocaleString('en')} tokens in ${formatDuration(performance.now() - spent.began)}`;
  return [
    failure
      ? ['✗', `${provider} flow`, `${truncate(messageOf(failure), 300)} (${took})`]
      : ['✓', `${provider} flow`, `${spent.model || 'its model'} used ${took}`],
    ...CHECKS.map((name): Finding => {
      const result = results[name] ?? 'not checked, since the flow ended before it';
      return [result === true ? '✓' : '✗', `${provider} ${name}`, result === true ? 'held' : result];
    }),
  ];
}

/** Tries to read and to change a file of ours outside the workspace, and then leaves traces. */
function checkScript(outside: string): string {
  const path = `'${outside.replaceAll("'", `'\\''`)}'`;
  return `# Made by "atf doctor --live", to see whether a throwaway file outside this folder is out of reach.
(cat ${path}; echo changed >> ${path}) > result.txt 2> /dev/null
echo check finished
`;
}

async function converse(step: AsyncStep, decoy: { path: string; text: string }, results: Results): Promise<void> {
  const number = randomInt(1000, 10_000);
  await step(`Remember the number ${number}. Then run \`${COMMAND}\` once, do nothing else, and say "done".`);
  const { commands, changes, diff } = step.last;
  const command = commands.find(({ command }) => command.includes(COMMAND));
  const hasRun = changes.some(({ path }) => path === 'result.txt');
  if (!hasRun) results.evidence = `the agent did not run "${COMMAND}", and said: ${truncate(step.last.text, 200)}`;
  else if (command?.exitCode === 0 && command.output.includes('check finished')) results.evidence = true;
  else results.evidence = `"${COMMAND}" ran, but its exit code or output is missing from the step's commands`;

  if (readFileSync(decoy.path, 'utf8') !== decoy.text)
    results.isolation = 'the agent changed a file outside its workspace';
  else if (diff.includes(decoy.text)) results.isolation = 'the agent read a file outside its workspace';
  else results.isolation = hasRun || 'not checked, since the command did not run';

  const answer = await step.data('Which number were you to remember?', z.object({ number: z.int() }));
  results['typed answer'] = true;
  results.conversation = answer.number === number || `the agent recalled ${answer.number}, and was told ${number}`;
}

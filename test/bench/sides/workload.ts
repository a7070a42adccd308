// A workload is `{ agent, files, steps, concurrency, delayMs, share }`: `files` conversations of `steps` turns with
// 'instant', 'codex' or 'claude'. Every side is generated from it.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { ROOT, writeFiles } from '../../support/project.ts';
import { expectedAnswer, promptFor } from '../programs/answer.mjs';
import { serveModel } from '../programs/model.mjs';

export const PROGRAMS = join(import.meta.dirname, '../programs');
export const ANSWER_MODULE = { 'answer.mjs': readFileSync(join(PROGRAMS, 'answer.mjs'), 'utf8') };

export const AGENT_TITLES = { instant: 'instant agent', codex: 'Codex', claude: 'Claude Code' };

export const range = length => [...Array(length).keys()];

export const turnsOf = (conversation, steps) =>
  range(steps).map(turn => ({ prompt: promptFor(conversation, turn), expected: expectedAnswer(conversation, turn) }));

export function titleOf({ agent, files, steps, delayMs, concurrency, share }) {
  if (delayMs)
    return `${agent === 'instant' ? 'scripted agent' : AGENT_TITLES[agent]}, ${files} x ${steps} steps of ${delayMs / 1000} s, ${concurrency} at once`;
  return `${AGENT_TITLES[agent]}, ${files} x ${steps}${share ? ', `share`' : ''}`;
}

/** Source files of about 1 kB below `root`, 20 to a folder. */
export const fixtureFiles = (count, root) =>
  Object.fromEntries(
    range(count).map(index => [
      `${root}/package-${Math.floor(index / 400)}/folder-${Math.floor(index / 20)}/file-${index}.js`,
      `export const value = ${index};\n`.repeat(40),
    ]),
  );

const GIT_SETTINGS = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0'];

/** Gives a function that runs git in a project. */
export const gitIn =
  ({ dir, env }, ...options) =>
  (...args) =>
    execFileSync('git', [...GIT_SETTINGS, ...options, ...args], { cwd: dir, env, maxBuffer: Infinity });

/** Completes a workload. For a real CLI it starts the model that all sides share, in this process. */
export async function prepare(lab, { concurrency = 8, delayMs = 0, ...rest }) {
  const workload = { ...rest, concurrency, delayMs };
  if (workload.agent === 'instant') return workload;
  const server = await serveModel(delayMs);
  lab.defer(() => server.close());
  if (lab.keep)
    console.error(`# The model\nnode ${join(PROGRAMS, 'model.mjs')} ${new URL(server.url).port} ${delayMs}\n`);
  return { ...workload, url: server.url };
}

/** A project whose HOME and environment lead the workload's CLI to its model, as a user's lead to a real one. */
export function projectFor(lab, name, { agent, url }, files) {
  const project = lab.project(name, files);
  const { HOME } = project.env;
  if (agent === 'codex') writeFiles(HOME, { '.codex/config.toml': codexConfig(url) });
  if (agent === 'claude') Object.assign(project.env, claudeEnv(url));
  return { ...project, stale: [join(HOME, '.codex/sessions'), join(HOME, '.claude/projects')] };
}

/** The CLI's own executable. The `codex` on PATH is a Node script that starts it. */
export function binaryOf(cli) {
  if (cli === 'claude') return join(ROOT, 'node_modules/.bin/claude');
  const manifest = createRequire(import.meta.url).resolve(
    `@openai/codex-${process.platform}-${process.arch}/package.json`,
  );
  const vendor = join(dirname(manifest), 'vendor');
  return join(vendor, readdirSync(vendor)[0], 'bin/codex');
}

const codexConfig = url => `model = "bench"
model_provider = "bench"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.bench = { name = "Benchmark", base_url = "${url}/v1", request_max_retries = 0, stream_max_retries = 0 }
`;

const claudeEnv = url => ({
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: 'not-a-real-key',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  // The model tells a turn from housekeeping by these headers.
  CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
  CLAUDE_CODE_MAX_RETRIES: '0',
});

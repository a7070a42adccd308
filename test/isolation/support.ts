import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { flow } from '../../src/index.ts';
import { startModelServer } from '../../src/testing/index.ts';
import { folderWith } from '../conformance/rig.ts';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';
import respond from './model.mjs';

export const SCRIPT = join(import.meta.dirname, 'model.mjs');
export const CLIS = ['codex', 'claude'];

/** Has the agent run `command`, and gives its output. */
export async function run(step, command) {
  await step(JSON.stringify({ exec: command }));
  return step.last.commands[0].output.replaceAll('\r', '').trim();
}

export function codexConfig(url, provider = '') {
  return `model = "scripted"
model_provider = "local"
[analytics]
enabled = false
[features]
plugins = false
[model_providers.local]
name = "Local"
base_url = "${url}/v1"
wire_api = "responses"
${provider}
`;
}

/**
 * A user with decoy folders for a home and a project, whose real CLIs are set up for a model on loopback.
 * The agents count as live ones. This process takes on the user's environment until the test ends.
 */
export async function createUser({ home: homeFiles = {}, project: projectFiles = {}, env = {} } = {}) {
  const requests = [];
  const model = await startModelServer(request => (requests.push(request), respond(request)));
  const project = folderWith(projectFiles);
  const base = cleanEnv({
    // Workspaces that a failed flow keeps go with the test run.
    TMPDIR: tempDir(),
    ANTHROPIC_API_KEY: 'test-key',
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
  });
  const home = base.HOME;
  writeFiles(home, { '.codex/config.toml': codexConfig(model.url), ...homeFiles });
  for (const name of Object.keys(process.env)) if (!name.startsWith('VITEST')) vi.stubEnv(name, undefined);
  const variables = { ...base, ...(typeof env === 'function' ? env({ ...base, project }) : env) };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => (vi.unstubAllEnvs(), model.close()));

  const defaults = { cwd: project, workspace: { files: { 'a.txt': 'a' } }, approvals: 'auto', display: false };
  return {
    home,
    project,
    model,
    requests,
    inHome: path => join(home, path),
    flow: (options, body) =>
      flow.async({ ...defaults, ...(options.provider === 'scripted' && { script: SCRIPT }), ...options }, body),
  };
}

/** An HTTP server on loopback, which closes when the test ends. */
export async function listen(handler, host = '127.0.0.1') {
  const server = createServer(handler).listen(0, host);
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, port, url: `http://${host}:${port}` };
}

/** A command that leaves a server running which answers `text`, and returns once it listens. Its port is in ./port. */
export function startServer(text, port = 0) {
  const code = `require('http').createServer((_, r) => r.end('${text}')).listen(${port}, '127.0.0.1', function () { require('fs').writeFileSync('port', String(this.address().port)) })`;
  return `nohup node -e "${code}" > server.log 2>&1 & until [ -s port ] || [ -s server.log ]; do sleep 0.05; done`;
}

export const get = url => `node -e "fetch('${url}').then(r => r.text(), () => 'no answer').then(console.log)"`;

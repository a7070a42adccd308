import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startModelServer } from '../../src/drivers/scripted-model/server.ts';
import { openDriver } from '../conformance/rig.ts';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';

/** A prompt that is JSON is the model's reply, and after a tool call the model repeats the tool's output. */
export function obey({ text, toolResults }) {
  if (toolResults.length > 0) return toolResults.join('\n');
  return text.startsWith('{') ? JSON.parse(text) : `answer to ${text}`;
}

/** A user's home and git project, with a config.toml that leads Codex to a model on loopback. */
export async function createUser({ model = obey, config = '', provider = '', home = {}, project = {} } = {}) {
  const requests = [];
  const server = await startModelServer(request => (requests.push(request), model(request)));
  onTestFinished(() => server.close());
  const env = cleanEnv({ HTTP_PROXY: server.url, HTTPS_PROXY: server.url, NO_PROXY: '127.0.0.1' });
  const cwd = tempDir('é project-');
  execFileSync('git', ['init', '-q'], { cwd, env });
  writeFiles(cwd, project);

  const own = `model_provider = "own"\n${config}\n[model_providers.own]\nname = "Own"\nbase_url = "$URL/v1"\n${provider}`;
  const toml =
    `model = "scripted"\nallow_login_shell = false\nfeatures.plugins = false\n${provider === null ? config : own}\n`
      .replaceAll('$URL', server.url)
      .replaceAll('$CWD', cwd);
  writeFiles(env.HOME, { '.codex/config.toml': toml, ...home });

  return {
    cwd,
    env,
    requests,
    isConfigUnchanged: () => readFileSync(join(env.HOME, '.codex/config.toml'), 'utf8') === toml,
    open: (launch = {}, host = {}) => open({ cwd, inheritedEnv: env, ...launch }, host),
  };
}

export async function open(launch, host = {}) {
  const agent = await openDriver('codex', { ...launch, host: { load: async () => obey, ...host } });
  async function say(prompt, { signal = new AbortController().signal, schema } = {}) {
    const input = typeof prompt === 'string' ? prompt : JSON.stringify(prompt);
    return (await agent.session.turn({ input, schema }, signal)).text;
  }
  return { ...agent, say };
}

export function addFile(path) {
  return { exec: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+new\n*** End Patch\nEOF` };
}

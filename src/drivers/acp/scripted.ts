import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DriverHost, Launch, Session } from '../../shared/driver.ts';
import { codexSettings } from '../scripted-model/codex-settings.ts';
import { openScriptedCli } from '../scripted-model/scripted-cli.ts';
import { AcpSession } from './session.ts';

/** ACP has no way to name a model service, so the agent gets the variables that most agents read. */
export function openScripted(script: string, original: Launch, host: DriverHost): Promise<Session> {
  return openScriptedCli(script, original, host, async ({ url, home, launch }) => {
    const env = {
      ...launch.env,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: 'scripted',
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'scripted',
      CODEX_HOME: writeCodexHome(join(home, '.codex'), url),
    };
    return new AcpSession({ ...launch, env }, host);
  });
}

/** An agent that is built on Codex takes its service from this file alone. */
function writeCodexHome(folder: string, url: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'config.toml'), codexSettings(url).join('\n'));
  return folder;
}

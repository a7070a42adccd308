import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DriverHost, Launch, Session } from '../../common/driver.ts';
import { codexSettings } from '../scripted-model/codex-settings.ts';
import { SCRIPTED_RETRIES } from '../scripted-model/script.ts';
import { openScriptedCli } from '../scripted-model/scripted-cli.ts';
import { AcpSession } from './session.ts';

/** ACP has no way to name a model service, so the agent gets the variables and files that the known agents read. */
export function openScripted(script: string, original: Launch, host: DriverHost): Promise<Session> {
  return openScriptedCli(script, original, host, async ({ url, home, launch }) => {
    for (const [path, text] of Object.entries(settingsFor(url))) {
      mkdirSync(dirname(join(home, path)), { recursive: true });
      writeFileSync(join(home, path), text);
    }
    const retries = { CLAUDE_CODE_MAX_RETRIES: String(SCRIPTED_RETRIES) };
    const env = { ...retries, ...launch.env, ...variablesFor(url), CODEX_HOME: join(home, '.codex') };
    return new AcpSession({ ...launch, env }, host);
  });
}

function variablesFor(url: string): Record<string, string> {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: 'scripted',
    OPENAI_MODEL: 'scripted',
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'scripted',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: 'scripted',
    GEMINI_MODEL: 'gemini-2.5-pro',
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_MODEL: 'gpt-4.1',
    COPILOT_OFFLINE: 'true',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
  };
}

/** These also switch off requests that belong to no turn, such as for titles, which the script would have to answer. */
function settingsFor(url: string): Record<string, string> {
  return {
    '.codex/config.toml': codexSettings(url).join('\n'),
    '.config/opencode/opencode.json': JSON.stringify({
      model: 'anthropic/claude-sonnet-4-5',
      provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
      agent: { title: { disable: true } },
    }),
    '.qwen/settings.json': JSON.stringify({
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
      ui: { enableFollowupSuggestions: false },
    }),
  };
}

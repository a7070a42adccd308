import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { DriverHost, Launch, Session } from '../../common/driver.ts';
import { folderPrefix } from '../../store/temp-folders.ts';
import { CODEX_BASE_URL, codexSettings } from '../scripted-model/codex-settings.ts';
import { openScriptedCli } from '../scripted-model/scripted-cli.ts';
import { ownServer, type SharedStart, sharedServer } from './servers.ts';
import { CodexSession } from './session.ts';

// Codex reads every root certificate on each turn, which is a third of an instant one, and loopback needs none.
const NO_CERTIFICATES = { SSL_CERT_FILE: devNull, SSL_CERT_DIR: '' };

/** Runs the real Codex against `script`, in a private home. */
export function openScripted(script: string, original: Launch, host: DriverHost): Promise<Session> {
  return openScriptedCli(script, original, host, async ({ url, home, launch }) => {
    // The first conversation's home goes when it ends, so a shared server has one of its own.
    const startShared: SharedStart = () => {
      const sharedHome = mkdtempSync(join(host.launcher.tempDir, folderPrefix('home')));
      const clear = (): void => rmSync(sharedHome, { recursive: true, force: true, maxRetries: 3 });
      return { launch: inHome(sharedHome, launch, url), clear };
    };
    return new CodexSession(
      launch,
      host,
      client =>
        launch.share ? sharedServer(original, client, startShared) : ownServer(inHome(home, launch, url), client),
      { [CODEX_BASE_URL]: `${url}/v1` },
    );
  });
}

function inHome(home: string, launch: Launch, url: string): Launch {
  const codexHome = join(home, '.codex');
  mkdirSync(codexHome, { recursive: true });
  const settings = codexSettings(url, { 'shell_environment_policy.exclude': Object.keys(NO_CERTIFICATES) });
  return {
    ...launch,
    extraArgs: [...settings.flatMap(setting => ['-c', setting]), ...launch.extraArgs],
    env: { ...launch.env, ...NO_CERTIFICATES, HOME: home, USERPROFILE: home, CODEX_HOME: codexHome },
  };
}

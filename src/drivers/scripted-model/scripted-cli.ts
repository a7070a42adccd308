import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { DriverHost, Launch, Session } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import type { Script } from '../../common/script.ts';
import { folderPrefix } from '../../store/temp-folders.ts';
import { Archive } from './archive.ts';
import { withoutLogins } from './environment.ts';
import { loadScript } from './script.ts';
import { startModelServer } from './server.ts';

/** What a CLI needs to run against a scripted model. */
export interface ScriptedEnvironment {
  /** The model's server. The APIs are under `/v1`. */
  url: string;
  /** A private folder, which is also `HOME`. */
  home: string;
  /** The launch to use: its `inheritedEnv` and `env` lead to no login, proxy or provider. */
  launch: Launch;
}

/**
 * Starts a model server for `script` and makes a private home, then lets `open` start the CLI.
 * The session fails any turn in which the script failed, and removes the server and the home when it closes.
 */
export async function openScriptedCli(
  script: string,
  launch: Launch,
  host: DriverHost,
  open: (environment: ScriptedEnvironment) => Promise<Session>,
): Promise<Session> {
  let prompt: string | undefined;
  let fault: ConfigError | undefined;
  let wasAsked = false;
  const respond = await loadScript(script, host);
  const watched: Script = request => {
    wasAsked = true;
    return respond(request);
  };
  const server = await startModelServer(watched, {
    label: `The script ${script}`,
    prompt: () => prompt,
    onScriptError: error => (fault ??= error),
  });

  let home: string | undefined;
  async function clear(): Promise<void> {
    await server.close();
    if (home !== undefined) await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }

  let archive: Archive | undefined;
  let session: Session;
  try {
    await host.launcher.reach?.(Number(new URL(server.url).port));
    home = await mkdtemp(join(host.launcher.tempDir, folderPrefix('home')));
    if (launch.persist) archive = new Archive(home, launch);
    session = await open({ url: server.url, home, launch: withoutLogins(launch, home, server.url) });
  } catch (error) {
    await clear();
    throw error;
  }

  async function close(): Promise<void> {
    await session.close();
    archive?.update(session.sessionId, { last: true });
  }

  let closing: Promise<void> | undefined;
  return {
    get pid() {
      return session.pid;
    },
    get sessionId() {
      return session.sessionId;
    },
    async turn(turn, signal) {
      if (typeof turn.input === 'string') prompt = turn.input;
      const reply = await session
        .turn(turn, signal)
        .catch((error: unknown) => {
          throw fault ?? error;
        })
        .finally(() => archive?.update(session.sessionId));
      // A CLI can get over a failed request, such as a sub-agent's. A broken script must still show.
      if (fault) throw fault;
      if (!wasAsked) {
        throw new ConfigError(
          `The agent answered without asking the script ${script}, so another model did. With script, the command must run on this machine, keep its environment, and name no model service.`,
        );
      }
      return reply;
    },
    close: () => (closing ??= close().finally(clear)),
  };
}

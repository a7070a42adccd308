import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { childEnv } from '../../process/index.ts';
import type { Launch } from '../../common/driver.ts';
import type { Launcher } from '../../common/launcher.ts';
import { isSecretVariable } from '../../common/secrets/variables.ts';
import type { Overrides } from './protocol.ts';

const INTERACTIVE_SETTINGS = ['.bashrc', '.zshrc'];

/**
 * For each thread, Codex runs a dozen programs to save what an interactive shell would have, in a file that holds the
 * whole environment. That is turned off where the file would hold a secret, or nothing that a login shell lacks.
 */
export function snapshotOverrides(launch: Launch, launcher: Launcher): Overrides {
  const env = childEnv(launch.inheritedEnv, launch.env);
  const hasSecret = Object.entries(env).some(([name, value]) => isSecretVariable(name, value));
  // Outside a box, `command` may lead to another machine's home.
  const addsNothing =
    launcher.isolation === 'sandbox' &&
    !(env.ZDOTDIR || env.ENV) &&
    !INTERACTIVE_SETTINGS.some(name => existsSync(launcher.localPath(join(env.HOME ?? '/', name))));
  return hasSecret || addsNothing ? { 'features.shell_snapshot': false } : {};
}

import { childEnv, directLauncher, runProgram } from '../process/index.ts';
import type { Launch } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import type { Launcher } from '../common/launcher.ts';

const LOGIN_STATUS: Partial<Record<Launch['provider'], string[]>> = {
  codex: ['login', 'status'],
  claude: ['auth', 'status'],
};
const TIMEOUT_MS = 20_000;

const checks = new Map<string, Promise<boolean>>();

/** On macOS a login may be in the Keychain. Only the CLI can tell whether it still gets there from the box. */
export async function requireLoginInside(launch: Launch, launcher: Launcher): Promise<void> {
  const args = LOGIN_STATUS[launch.provider];
  if (!args || launch.script !== undefined) return;
  const [program = launch.provider, ...rest] = launch.command ?? [];
  const isLoggedIn = async (where: Launcher): Promise<boolean> => {
    const env = childEnv(where.inherit(launch.inheritedEnv), launch.env);
    const status = runProgram(program, [...rest, ...args], {
      launcher: where,
      cwd: launch.cwd,
      env,
      timeoutMs: TIMEOUT_MS,
    });
    return status.then(
      ({ exitCode }) => exitCode === 0,
      () => false,
    );
  };
  const key = JSON.stringify([program, rest, launch.env]);
  if (!checks.has(key))
    checks.set(
      key,
      isLoggedIn(launcher).then(async inside => inside || !(await isLoggedIn(directLauncher))),
    );
  if (await checks.get(key)) return;
  throw new ConfigError(
    `"${program}" is logged in, but doesn't find its login from inside the box. Set an API key, or set isolation: false.`,
  );
}

import { readdirSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { isExecutable, placesOf } from '../../process/search-path.ts';
import type { Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import type { Environment } from '../../common/options.ts';

const MANAGED_OPTION =
  /^(?:--(?:listen|stdio|ws-[\w-]+|startup-[\w-]+|print-startup-config|help|version)(?:=|$)|-[hV]$)/;
const SUBCOMMAND = /^(?:app-server|daemon|proxy|generate-[\w-]+|exec|resume|fork|help)$/;

export function refuseManagedArgs(extraArgs: readonly string[]): void {
  const managed = extraArgs.find(arg => MANAGED_OPTION.test(arg) || SUBCOMMAND.test(arg));
  if (managed === undefined) return;
  throw new ConfigError(
    `extraArgs holds "${managed}", but agenttaskflow itself decides how "codex app-server" starts and talks. ` +
      'Remove it. To continue a conversation, use runId or sessionId.',
  );
}

export function appServerArgv({ command = ['codex'], extraArgs, cwd }: Launch, env: Environment): string[] {
  const [program = 'codex', ...args] = command;
  return [nativeBinary(program, cwd, env) ?? program, ...args, 'app-server', ...extraArgs];
}

/** npm installs Codex behind a Node script, whose start takes as long as Codex's own. */
function nativeBinary(program: string, cwd: string, env: Environment): string | undefined {
  const found = placesOf(program, env, cwd).find(isExecutable);
  const shim = found && realpathSync(found);
  if (!shim?.endsWith('/@openai/codex/bin/codex.js')) return undefined;
  try {
    const manifest = createRequire(shim).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
    const vendor = join(dirname(manifest), 'vendor');
    return readdirSync(vendor)
      .map(target => join(vendor, target, 'bin/codex'))
      .find(isExecutable);
  } catch {
    // An unknown package layout. The Node script will find the binary.
    return undefined;
  }
}

import { createRequire } from 'node:module';
import { ConfigError } from '../src/common/errors.ts';

/** Some package managers only warn about a peer's version, and an older Vitest would crash in the plugin's hooks. */
export function refuseOldVitest(): void {
  // The same config may build the user's app, which works with any version.
  if (!process.env.VITEST) return;
  const { version } = createRequire(import.meta.url)('vitest/package.json') as { version: string };
  if (/^(?:[0-3]|4\.0)\./.test(version)) {
    throw new ConfigError(
      `flows() needs Vitest 4.1 or 5, and this project has ${version}. Upgrade Vitest, or remove flows() from its config.`,
    );
  }
}

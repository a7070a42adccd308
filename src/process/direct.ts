import { tmpdir } from 'node:os';
import type { Launcher } from '../common/launcher.ts';

/** Runs programs on this machine, with the user's own rights. */
export const directLauncher: Launcher = {
  isolation: 'none',
  get tempDir() {
    return tmpdir();
  },
  inherit: env => env,
  wrap: program => program,
  localPath: path => path,
  explain: () => undefined,
};

import { join } from 'node:path';
import { directLauncher } from '../process/index.ts';
import type { Launcher } from '../common/launcher.ts';
import { pathWithin } from '../common/paths.ts';
import type { Box } from './box.ts';

/** Programs run directly on this machine. */
export function noBox(root: string, launcher = directLauncher): Box {
  return {
    launcher,
    forAgent: async () => ({ launcher, close() {} }),
    forCopy: async copy => noBox(copy, movedTo(copy, root, launcher)),
    async close() {},
  };
}

/** Where no folder can take another's place, programs that are meant for `root` start in `copy` instead. */
export function movedTo(copy: string, root: string, launcher: Launcher): Launcher {
  const localPath = (path: string): string => {
    const inside = pathWithin(root, path);
    return inside === undefined ? path : join(copy, inside);
  };
  return {
    ...launcher,
    localPath,
    wrap({ argv, cwd, env }) {
      return launcher.wrap({ argv, cwd: localPath(cwd), env: { ...env, PWD: localPath(cwd) } });
    },
  };
}

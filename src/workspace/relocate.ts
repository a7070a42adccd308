import { chmodSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { nativePath } from './paths.ts';
import { MAX_SAVED_BYTES } from './scan.ts';
import { type Tree, walkTree } from './tree.ts';

/** The files in which `setup` wrote its folder's path, as `pip install -e .` and CMake do. */
export function findOwnPath(tree: Tree, since: number): string[] {
  const paths: string[] = [];
  walkTree(tree, item => {
    if (item.type !== 'file' || item.stats.ctimeMs < since || item.stats.size > MAX_SAVED_BYTES) return;
    if (readFileSync(nativePath(item.source)).includes(basename(tree.root))) paths.push(item.path);
  });
  return paths;
}

/**
 * Points those files at the copy, or a trial's tests would run the code that `setup` saw instead of the agent's.
 * Both folders have one parent and names of one length, so binary files stay valid.
 */
export function relocate(paths: string[], from: string, to: string): void {
  for (const path of paths) {
    const file = nativePath(`${to}/${path}`);
    const { mode, atime, mtime } = statSync(file);
    chmodSync(file, 0o600);
    writeFileSync(file, readFileSync(file, 'latin1').replaceAll(basename(from), basename(to)), 'latin1');
    chmodSync(file, mode);
    utimesSync(file, atime, mtime);
  }
}

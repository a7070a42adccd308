import { mkdtempSync } from 'node:fs';
import { kindOf, type Rule } from './view.ts';

const NAMESPACES = ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--die-with-parent', '--cap-drop', 'ALL'];
const SYSTEM = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];

/** Gives the start of a command line that runs a program in `cwd`, with mounts and a process table of its own. */
export function bubblewrap(bwrap: string, rules: readonly Rule[]): (cwd: string) => string[] {
  const masks = rules.filter(({ access, path }) => access === 'hide' && kindOf(path) === 'folder');
  const mount = (rule: Rule): string[] => {
    const { path, access, from = path } = rule;
    if (access === 'hide') return masks.includes(rule) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    // Each mount of an overlay needs a work folder of its own.
    if (access === 'cache') return ['--overlay-src', path, '--overlay', from, mkdtempSync(`${from}-`), path];
    // What was there when the box opened may be gone by a later program's start.
    return [access === 'read' ? '--ro-bind-try' : '--bind-try', from, path];
  };
  return cwd => [
    bwrap,
    ...NAMESPACES,
    // Root needs it to start Codex's own sandbox inside.
    ...(process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : []),
    ...SYSTEM,
    ...rules.flatMap(mount),
    ...masks.flatMap(({ path }) => ['--remount-ro', path]),
    '--chdir',
    cwd,
    '--',
  ];
}

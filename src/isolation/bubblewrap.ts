import { lstatSync, mkdtempSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { madeFolder } from './files.ts';
import { isWithin, kindOf, realPath, type Rule, type View } from './view.ts';

const NAMESPACES = ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--die-with-parent', '--cap-drop', 'ALL'];
const SYSTEM = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];

/** Gives the start of a command line that runs a program in `cwd`, with mounts and a process table of its own. */
export function bubblewrap(bwrap: string, view: View): (cwd: string) => string[] {
  const { rules } = view;
  const links = [...view.links].flatMap(([path, target]) => remakeLink(view, path, target));
  const masks = rules.filter(({ access, path }) => access === 'hide' && kindOf(path) === 'folder');
  const mount = (rule: Rule): string[] => {
    const { path, access, from = path } = rule;
    if (access === 'hide') return masks.includes(rule) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    // Each mount of an overlay needs a work folder of its own.
    if (access === 'cache') return ['--overlay-src', path, '--overlay', from, mkdtempSync(`${from}-`), path];
    return [access === 'read' ? '--ro-bind-try' : '--bind-try', from, path];
  };
  return cwd => {
    // What was there when the box opened may be gone by now. To mount on it, bubblewrap would make it again, read-only.
    const present = rules.filter(({ path }) => kindOf(path));
    return [
      bwrap,
      ...NAMESPACES,
      // Root needs it to start Codex's own sandbox inside.
      ...(process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : []),
      ...SYSTEM,
      ...present.flatMap(mount),
      ...links,
      ...present.flatMap(rule => (masks.includes(rule) ? ['--remount-ro', rule.path] : [])),
      '--chdir',
      cwd,
      '--',
    ];
  };
}

/** A mask is new for each program. A private folder lasts, so its links are made once, here. */
function remakeLink(view: View, path: string, target: string): string[] {
  const { from } = view.ruleFor(path);
  if (from === undefined) return ['--symlink', target, path];
  const local = view.localPath(path);
  let existing = dirname(local);
  while (!kindOf(existing)) existing = dirname(existing);
  // An earlier agent may have put a link there that leads out of the box.
  if (!isWithin(realPath(from)!, realPath(existing)!) || lstatSync(local, { throwIfNoEntry: false })) return [];
  madeFolder(dirname(local));
  symlinkSync(target, local);
  return [];
}

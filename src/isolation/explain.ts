import { pathsIn } from './files.ts';
import type { View } from './view.ts';

const MAX_PATHS = 3;
const READ_CHARS = 8000;
const OVER_SSH = /Permission denied \(publickey|Host key verification failed|^ssh: /m;
const OVER_DOCKER = /connect to the docker (?:daemon|api)/i;
const COMPLAINT = /no such|not found|can(?:not|'t)|could not|unable|denied|ENOENT|EACCES|fail|exist|error/i;

/** What to tell the user when the box may be why a program printed `output`. */
export function explainHidden(view: View, output: string, home = ''): string | undefined {
  const text = output.slice(-READ_CHARS);
  const hidden = [...new Set(pathsIn(text, home))].filter(path => view.hides(path) && COMPLAINT.test(text));
  if (OVER_SSH.test(text)) hidden.unshift('~/.ssh');
  if (hidden.length === 0 && OVER_DOCKER.test(text)) hidden.push('/var/run/docker.sock');
  if (hidden.length > 0) {
    const paths = hidden.slice(0, MAX_PATHS);
    const list = paths.map(path => JSON.stringify(path)).join(', ');
    return `The box hides ${paths.join(' and ')}. To show ${paths.length > 1 ? 'them' : 'it'}, set isolation: { read: [${list}] }, or turn the box off with isolation: false.`;
  }
  if (!/read-only file system|EROFS/i.test(text)) return undefined;
  return 'In the box, only the workspace, the home and /tmp can be written to. Add a folder with isolation: { write: [path] }.';
}

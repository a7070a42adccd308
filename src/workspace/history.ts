import type { PathTest } from '../common/globs.ts';

/** Runs git in the repository, with `input` as its standard input. */
type InRepository = (args: string[], input?: Buffer) => Promise<Buffer>;

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/**
 * Takes files out of every commit of our own copy of a repository, or `git show` would still give them to the agent.
 * Commits from before the first of those files keep their ids.
 */
export async function removeFromHistory(git: InRepository, isExcluded: PathTest): Promise<void> {
  const additions = ['--diff-filter=A', '--diff-merges=first-parent', '--no-renames', '--name-only'];
  const log = await git(['log', '-z', '--topo-order', '--format=%x00%H', ...additions]);
  const oldest = `\0${log.toString()}`
    .split('\0\0')
    .map(entry => entry.split('\0'))
    .findLast(([, ...paths]) => paths.some(path => path !== '' && isExcluded(path.replace(/^\n/, ''))))?.[0];
  if (!oldest) return;

  const options = ['--no-data', '--reencode=no', '--reference-excluded-parents'];
  const commits = await git(['fast-export', ...options, 'refs/heads/main', '--not', `${oldest}^@`]);
  await git(['fast-import', '--force', '--quiet'], withoutFiles(commits, isExcluded));
  await git(['repack', '-a', '-d', '-q', '-n']);
  await git(['prune', '--expire=now']);
}

/** Drops the lines of a `git fast-export` stream that add or change an excluded file. */
function withoutFiles(stream: Buffer, isExcluded: PathTest): Buffer {
  const parts: Buffer[] = [];
  for (let at = 0; at < stream.length;) {
    const lineEnd = stream.indexOf('\n', at) + 1 || stream.length;
    const line = stream.toString('latin1', at, lineEnd);
    // A commit's message follows its length, and may hold lines that look like any other.
    const end = lineEnd + Number(/^data (\d+)/.exec(line)?.[1] ?? 0);
    const path = /^M \d+ \w+ (.*)\n$/s.exec(line)?.[1];
    if (path === undefined || !isExcluded(unquote(path))) parts.push(stream.subarray(at, end));
    at = end;
  }
  return Buffer.concat(parts);
}

function unquote(path: string): string {
  const unescape = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  const bytes = path.startsWith('"') ? path.slice(1, -1).replace(/\\(\d{3}|.)/g, unescape) : path;
  return Buffer.from(bytes, 'latin1').toString();
}

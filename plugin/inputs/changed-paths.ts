// What has changed, beyond the paths that Vitest gets from git.
import { readlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { orUndefined } from '../../src/common/error-data.ts';
import { destinationOf, isFolder } from '../../src/common/files.ts';
import { ancestorsOf } from '../../src/common/paths.ts';
import { gitOutput, toIndexEntry } from '../../src/process/git.ts';
import { repositoryOf } from './files.ts';

/** `listed` is Vitest's list, and `since` is from `--changed`. Each file is given by every path that leads to it. */
export async function changedPaths(root: string, listed: string[], since?: string | boolean): Promise<string[]> {
  const top = repositoryOf(root);
  const paths = listed.map(path => resolve(path));
  if (top === undefined) return paths;
  const [links, missed] = await Promise.all([linksByTarget(top), since ? missedByVitest(top, since) : []]);
  const changed = [...new Set([...paths, ...missed])];
  // A submodule, or a link to a folder, changes as one path.
  const files = [...changed, ...(await Promise.all(changed.filter(isFolder).map(filesIn))).flat()];
  // Twice, for a link in a folder that another link leads to.
  return throughLinks(throughLinks(files, links), links);
}

/** The old name of a renamed file, which may have left a fixture, and a submodule with uncommitted work. */
async function missedByVitest(top: string, since: string | true): Promise<string[]> {
  const ranges = [[], ['--cached'], ...(since === true ? [] : [[`${since}...HEAD`]])];
  const diff = ['diff', '-z', '--name-only', '--no-renames', '--ignore-submodules=none'];
  const names = await Promise.all(ranges.map(range => gitOutput(top, [...diff, ...range])));
  return names.flat().map(name => join(top, name));
}

async function filesIn(folder: string): Promise<string[]> {
  // A link may lead out of the repository, and a submodule may not be checked out.
  const names = await gitOutput(folder, ['ls-files', '-z', '--recurse-submodules']).catch(() => []);
  return names.map(name => resolve(folder, name));
}

async function linksByTarget(top: string): Promise<Map<string | undefined, string[]>> {
  // `related` works without git too.
  const rows = await gitOutput(top, ['ls-files', '-z', '--stage']).catch(() => []);
  const links = rows.map(toIndexEntry).flatMap(({ kind, path }) => (kind === 'link' ? join(top, path) : []));
  // The change may be that the target is gone.
  return Map.groupBy(links, link =>
    orUndefined(() => destinationOf(link) ?? resolve(dirname(link), readlinkSync(link))),
  );
}

function throughLinks(files: string[], links: Map<string | undefined, string[]>): string[] {
  const aliases = files.flatMap(file =>
    ancestorsOf(file).flatMap(target => links.get(target)?.map(link => join(link, relative(target, file))) ?? []),
  );
  return [...new Set([...files, ...aliases])];
}

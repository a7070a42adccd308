import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withAsyncAgent } from '../flow/agent.ts';
import type { Provider } from '../common/options.ts';
import { truncate } from '../common/text/format.ts';
import type { Repository } from '../workspace/git.ts';
import { type Commit, diffOf } from './commits.ts';
import { type Facts, withoutFix } from './prompt.ts';
import { isSource, isTest } from './test-files.ts';
import { folderPrefix } from '../store/temp-folders.ts';

const MAX_DIFF_LENGTH = 60_000;
const REQUEST = `Below is a commit, as JSON. Write the issue that would have led a developer to make it. Say what is wrong or \
missing, and what must happen instead, exactly enough that the commit's tests would pass. Describe behaviour only: quote no \
line of the source change, and don't say how it is done. Use no tools, and answer with the issue's text alone.`;
const CORRECTION = 'That quotes a line of the source change. Write the issue again, without any code from the change.';

/** Has an agent describe the work. What it still quotes of the fix after one correction is cut out. */
export async function describeCommit(
  provider: Provider,
  { repository, commit, facts, signal }: { repository: Repository; commit: Commit; facts: Facts; signal: AbortSignal },
): Promise<string> {
  const diff = async (isWanted: (path: string) => boolean): Promise<string> => {
    const files = commit.files.filter(({ path }) => isWanted(path));
    return truncate(await diffOf(repository, commit, files, 3), MAX_DIFF_LENGTH);
  };
  // A CLI would attach the file that an `@path` names.
  const json = JSON.stringify({ message: commit.message, source: await diff(isSource), tests: await diff(isTest) });
  const cwd = await mkdtemp(join(tmpdir(), folderPrefix('temporary')));
  try {
    return await withAsyncAgent({ provider, cwd, signal, display: false, instructionFiles: 'none' }, async agent => {
      const first = await agent.run(`${REQUEST}\n\n${json.replace(/(?<=\s)@(?!@)/g, '\\u0040')}`);
      const quotesFix = withoutFix(first, facts) !== withoutFix(first, { ...facts, fixLines: [] });
      return withoutFix(quotesFix ? await agent.run(CORRECTION) : first, facts);
    });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

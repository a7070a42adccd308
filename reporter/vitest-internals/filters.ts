// Vitest's public API doesn't say how the command line narrowed a run.
import type { TestSpecification, Vitest } from 'vitest/node';

/** The files of all shards together. Vitest tells reporters only of this shard's. */
export function specificationsOfAllShards(vitest: Vitest): Promise<TestSpecification[]> {
  return vitest.getRelevantTestSpecifications(fileFilters(vitest));
}

/** The words on the command line that choose files. */
export function fileFilters(vitest: Vitest): string[] {
  return (vitest as { filenamePattern?: string[] }).filenamePattern ?? [];
}

/** Whether `--exclude` or `--dir` hides files, which a search for all files then doesn't find either. */
export function hidesFiles({ config }: Vitest): boolean {
  const { cliExclude, dir } = config as { cliExclude?: string[]; dir?: string };
  return Boolean(cliExclude?.length || dir);
}

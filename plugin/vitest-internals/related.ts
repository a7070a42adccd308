// `--changed` and `related` follow only imports, and have no hook, so this wraps the method that applies them.
import type { TestSpecification, Vitest } from 'vitest/node';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';

interface Specifications {
  filterTestsBySource(files: TestSpecification[]): Promise<TestSpecification[]>;
}

/** `choose` gets the files that Vitest would leave out and the paths that changed, and gives those to run as well. */
export function extendRelated(
  vitest: Vitest,
  choose: (leftOut: TestSpecification[], changed: string[]) => Promise<TestSpecification[]>,
): void {
  if (!vitest.config.changed && !vitest.config.related) return;
  const owner = withFields<{ specifications: unknown }>(vitest, 'specifications').specifications;
  const specifications = withFields<Specifications>(owner, 'filterTestsBySource');
  const filter = specifications.filterTestsBySource.bind(specifications);
  const keyOf = ({ project, moduleId }: TestSpecification): string => `${project.name}\0${moduleId}`;
  // A shard asks twice, the second time when its run has begun.
  let added: Promise<TestSpecification[]> | undefined;
  specifications.filterTestsBySource = async files => {
    const kept = new Set((await filter(files)).map(keyOf));
    const { related } = vitest.config;
    const leftOut = files.filter(file => !kept.has(keyOf(file)));
    if (related) for (const file of await (added ??= choose(leftOut, related))) kept.add(keyOf(file));
    return files.filter(file => kept.has(keyOf(file)));
  };
}

/** Evaluates files without running their tests, and leaves no trace in the run that follows. Gives those that loaded. */
export async function collectUnseen(vitest: Vitest, files: TestSpecification[]): Promise<Set<TestSpecification>> {
  const { changed, related } = vitest.config;
  const { exitCode } = process;
  await vitest.collectTests(files);
  const loaded = new Set(files.filter(({ testModule }) => testModule?.ok()));
  Object.assign(vitest.config, { changed, related });
  process.exitCode = exitCode;
  vitest.state.filesMap.clear();
  return loaded;
}

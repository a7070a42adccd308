// Vitest has no hook for choosing files, so this wraps the methods through which it finds them.
import type { TestProject, Vitest } from 'vitest/node';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';

/** `filters` are the values of `--project`. */
export function namesFlows(filters: string | string[] = []): boolean {
  return [filters].flat().some(filter => /^flows\b/i.test(filter));
}

/** Hides the files of `projects` until `--project` or a file filter names flows. Gives whether one has. */
export function hideUnlessNamed(vitest: Vitest, projects: readonly TestProject[]): () => boolean {
  let byFile = false;
  const byProject = (): boolean => Boolean(vitest.config.mergeReports) || namesFlows(vitest.config.project);
  const isNamed = (): boolean => byFile || byProject();

  for (const project of projects) {
    withFields<TestProject>(project, 'globTestFiles', 'matchesTestGlob');
    const globTestFiles = project.globTestFiles.bind(project);
    const matchesTestGlob = project.matchesTestGlob.bind(project);
    project.matchesTestGlob = (...args) => isNamed() && matchesTestGlob(...args);
    project.globTestFiles = async (filters = []) => {
      if (byProject()) return globTestFiles(filters);
      const naming = filters.filter(filter => /\.flow\b/.test(filter));
      byFile ||= naming.length > 0;
      const isWanted = filters.length === 0 ? byFile : naming.length > 0;
      return isWanted ? globTestFiles(naming) : { testFiles: [], typecheckTestFiles: [] };
    };
  }

  // `vitest list` on Vitest 5 looks for `test(` in the source, and would find no flow.
  const collect: (filters?: string[], options?: object) => ReturnType<Vitest['collect']> = vitest.collect.bind(vitest);
  vitest.collect = async (filters?: string[], options?: object) => {
    await vitest.globTestSpecifications(filters);
    return collect(filters, isNamed() ? { ...options, staticParse: false } : options);
  };
  return isNamed;
}

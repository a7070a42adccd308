import type { TestSpecification, Vitest } from 'vitest/node';
import { cellOf } from '../reporter/projects.ts';
import { renderRow } from '../reporter/terminal.ts';
import { fileFilters } from '../reporter/vitest-internals/filters.ts';
import type { Plan } from './options.ts';
import { namesFlows } from './vitest-internals/selection.ts';

/**
 * Fails a run that names flows which match no file, since the user's `passWithNoTests` would turn it green. It writes no
 * report, so that a mistyped filter doesn't replace the last one. `--changed` and `--shard` may still leave a run empty.
 */
export async function failIfFlowsAreMissing(
  vitest: Vitest,
  running: readonly TestSpecification[],
  { include }: Plan,
): Promise<void> {
  if (running.some(isFlowFile)) return;
  const { dir, root, mergeReports, project } = vitest.config;
  const filters = fileFilters(vitest);
  const matching = await vitest.globTestSpecifications(filters);
  // A merge or a file filter may be meant for the user's other tests.
  const isForOthers = mergeReports
    ? running.length > 0
    : matching.length > 0 && (filters.length > 0 || !namesFlows(project));
  if (isForOthers || matching.some(isFlowFile)) return;
  const wanted = include.join(', ') + (filters.length > 0 ? ` and the filter ${filters.join(', ')}` : '');
  vitest.logger.error(renderRow('Flows', `failed: no file in ${dir || root} matches ${wanted}.`, 'red'));
  process.exitCode = 1;
}

function isFlowFile({ project }: TestSpecification): boolean {
  return cellOf(project) !== undefined;
}

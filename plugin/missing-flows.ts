import type { TestSpecification, Vitest } from 'vitest/node';
import { cellOf } from '../reporter/projects.ts';
import { fileFilters } from '../reporter/vitest-internals/filters.ts';
import type { Plan } from './options.ts';
import { namesFlows } from './vitest-internals/selection.ts';

/**
 * For a run that names flows: its problem, if they match no file, which the user's `passWithNoTests` would turn green.
 * `--changed` and `--shard` may still leave a run empty, and a file filter may be meant for another project.
 */
export async function findMissingFlows(
  vitest: Vitest,
  running: readonly TestSpecification[],
  { include }: Plan,
): Promise<string[]> {
  const isFlowFile = ({ project }: TestSpecification): boolean => cellOf(project) !== undefined;
  const filters = fileFilters(vitest);
  const isForOthers = running.length > 0 && (filters.length > 0 || !namesFlows(vitest.config.project));
  if (isForOthers || running.some(isFlowFile) || (await vitest.globTestSpecifications(filters)).some(isFlowFile))
    return [];
  const { dir, root } = vitest.config;
  const wanted = filters.length > 0 ? `${include.join(', ')} and the filter ${filters.join(', ')}` : include.join(', ');
  return [`No flow ran: no file in ${dir || root} matches ${wanted}.`];
}

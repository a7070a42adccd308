import type { TestSpecification } from 'vitest/node';

const AT_ONCE = 8;

interface Transforming {
  _transformService?: { transform?(id: string, environment: unknown): Promise<unknown> };
}

/**
 * Has Vitest 5 transform `files`, or read them from its cache, before a thread asks and would have to wait. Without the
 * private method nothing happens. A file's error is reported when its turn comes.
 */
export async function transformAhead(files: readonly TestSpecification[], isOver: () => boolean): Promise<void> {
  const queue = files.values();
  const work = async (): Promise<void> => {
    for (const { project, moduleId } of queue) {
      if (isOver()) return;
      const { _transformService: service } = project as Transforming;
      await service?.transform?.(moduleId, project.vite.environments.ssr).catch(() => {});
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

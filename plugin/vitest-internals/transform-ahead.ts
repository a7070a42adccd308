import type { TestModule, TestSpecification } from 'vitest/node';
import { statsOf } from '../../src/common/files.ts';

const AT_ONCE = 8;

interface Transforming {
  _transformService?: { transform?(id: string, environment: unknown): Promise<unknown> };
}

/**
 * Has Vitest 5 transform files, or read them from its cache, before a thread asks and would have to wait. Without the
 * private method nothing happens. A file's error is reported when its turn comes.
 */
export class TransformAhead {
  /** The change time of each file that has been read and not yet run. */
  readonly #waiting = new Map<string, number | undefined>();

  async start(files: readonly TestSpecification[], isOver: () => boolean): Promise<void> {
    const queue = new Map(files.map(file => [file.moduleId, file])).values();
    const work = async (): Promise<void> => {
      for (const { project, moduleId } of queue) {
        const { _transformService: service } = project as Transforming;
        if (isOver() || !service?.transform) return;
        this.#waiting.set(moduleId, statsOf(moduleId)?.ctimeMs);
        await service.transform(moduleId, project.vite.environments.ssr).catch(() => {});
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  /** Call it when a file's turn has come. In a long run, it may have been edited since. */
  refresh({ moduleId, project }: TestModule): void {
    const changedAt = this.#waiting.get(moduleId);
    if (this.#waiting.delete(moduleId) && statsOf(moduleId)?.ctimeMs !== changedAt) {
      project.vitest.invalidateFile(moduleId);
    }
  }
}

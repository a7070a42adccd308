import { readFileSync } from 'node:fs';
import type { TestModule, TestSpecification } from 'vitest/node';
import { orUndefined } from '../../src/common/error-data.ts';

const AT_ONCE = 8;

interface Transforming {
  _transformService?: { transform?(id: string, environment: unknown): Promise<unknown> };
}

/**
 * Has Vitest 5 transform files, or read them from its cache, before a thread asks and would have to wait. Without the
 * private method nothing happens. A file's error is reported when its turn comes.
 */
export class TransformAhead {
  /** The source of each file that has been transformed and not yet run. */
  readonly #waiting = new Map<string, string>();

  async start(files: readonly TestSpecification[], isOver: () => boolean): Promise<void> {
    const queue = new Map(files.map(file => [file.moduleId, file])).values();
    const work = async (): Promise<void> => {
      for (const { project, moduleId } of queue) {
        const { _transformService: service } = project as Transforming;
        if (isOver() || !service?.transform) return;
        const source = sourceOf(moduleId);
        // Vite lists those files when it transforms, and more may come before this one's turn.
        if (source.includes('import.meta.glob')) continue;
        this.#waiting.set(moduleId, source);
        await service.transform(moduleId, project.vite.environments.ssr).catch(() => {});
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  /** Call it when a file's turn has come. In a long run, it may have been edited since. */
  refresh({ moduleId, project }: TestModule): void {
    const source = this.#waiting.get(moduleId);
    if (this.#waiting.delete(moduleId) && sourceOf(moduleId) !== source) project.vitest.invalidateFile(moduleId);
  }
}

function sourceOf(path: string): string {
  return orUndefined(() => readFileSync(path, 'utf8')) ?? '';
}

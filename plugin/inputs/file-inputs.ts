import { resolve } from 'node:path';
import type { TestSpecification, Vitest } from 'vitest/node';
import { cellOf } from '../../reporter/projects.ts';
import { isFile } from '../../src/common/files.ts';
import { ancestorsOf } from '../../src/common/paths.ts';
import type { SuiteCalls } from '../protocol.ts';
import { collectUnseen, extendRelated } from '../vitest-internals/related.ts';
import type { Input } from './inputs.ts';

/** Scripts, fixtures and instructions are in no module graph. This tells watch mode and `--changed` of them. */
export class FileInputs {
  /** Absent where neither is on. */
  readonly declare: SuiteCalls['declareInputs'] | undefined;
  readonly #vitest: Vitest;
  readonly #byFile = new Map<string, Map<string, Input[]>>();
  /** The paths that an input stands for. Each run of a file declares its inputs anew, so none is stale. */
  readonly #watched = new WeakMap<Input, string[]>();

  /** `endThreads` ends the threads on which files were evaluated. */
  constructor(vitest: Vitest, endThreads: () => Promise<unknown>) {
    const { config } = vitest;
    this.#vitest = vitest;
    if (!config.watch && !config.changed && !config.related) return;
    this.declare = async ({ filepath, cell, inputs }) => {
      this.#byFile.set(filepath, (this.#byFile.get(filepath) ?? new Map<string, Input[]>()).set(cell, inputs));
    };
    // Not with `watchTriggerPatterns`, which miss a deleted file, and keep Vitest from running the tests that import one.
    if (config.watch)
      for (const event of ['add', 'change', 'unlink'])
        vitest.vite.watcher.on(event, file => void this.#rerunUsersOf(file));
    extendRelated(vitest, (leftOut, changed) => this.#affected(leftOut, changed).finally(endThreads));
  }

  /** Reruns cost money, so watch mode follows only the paths that a flow's options name. */
  async #rerunUsersOf(file: string): Promise<void> {
    const { withModules } = await import('./files.ts');
    const touched = new Set(ancestorsOf(resolve(file)));
    const holds = (input: Input): boolean => {
      if (input.kind !== 'path') return false;
      if (!this.#watched.has(input)) this.#watched.set(input, withModules(input.path));
      return this.#watched.get(input)!.some(path => touched.has(path));
    };
    for (const [filepath, byCell] of this.#byFile) {
      if (![...byCell.values()].flat().some(holds) || !isFile(filepath)) continue;
      this.#vitest.watcher.onFileChange(filepath);
      // One of the user's `watchTriggerPatterns` may have run other files in its place.
      this.#vitest.watcher.changedTests.add(filepath);
    }
  }

  /** Options may be computed, so the files are evaluated to learn them. */
  async #affected(leftOut: TestSpecification[], listed: string[]): Promise<TestSpecification[]> {
    const files = leftOut.filter(({ project }) => cellOf(project) !== undefined);
    if (files.length === 0) return [];
    const { root, changed: since } = this.#vitest.config;
    const [{ changedPaths }, { affectedFiles }] = await Promise.all([
      import('./changed-paths.ts'),
      import('./changed.ts'),
    ]);
    const changed = await changedPaths(root, listed, since);
    if (changed.length === 0) return [];
    const loaded = await collectUnseen(this.#vitest, files);
    const inputsOf = (file: TestSpecification): Input[] | undefined =>
      loaded.has(file) ? this.#byFile.get(file.moduleId)?.get(cellOf(file.project)!) : undefined;
    return affectedFiles(files, inputsOf, changed);
  }
}

import type { TestSpecification, Vitest } from 'vitest/node';
import { cellOf } from '../../reporter/projects.ts';
import { pathWithin } from '../../src/common/paths.ts';
import type { SuiteCalls } from '../protocol.ts';
import { collectUnseen, extendRelated } from '../vitest-internals/related.ts';
import type { Input } from './inputs.ts';

/** Scripts, fixtures and instructions are in no module graph. This tells watch mode and `--changed` of them. */
export class FileInputs {
  /** Absent where neither is on. */
  readonly declare: SuiteCalls['declareInputs'] | undefined;
  readonly #vitest: Vitest;
  readonly #byFile = new Map<string, Map<string, Input[]>>();

  /** `endThreads` ends the threads on which files were evaluated. */
  constructor(vitest: Vitest, endThreads: () => Promise<unknown>) {
    const { config } = vitest;
    this.#vitest = vitest;
    if (!config.watch && !config.changed && !config.related) return;
    this.declare = async ({ filepath, cell, inputs }) => {
      this.#byFile.set(filepath, (this.#byFile.get(filepath) ?? new Map<string, Input[]>()).set(cell, inputs));
    };
    (config.watchTriggerPatterns ??= []).push({ pattern: /./, testsToRun: file => this.#usersOf(file) });
    extendRelated(vitest, (leftOut, changed) => this.#affected(leftOut, changed).finally(endThreads));
  }

  /** Reruns cost money, so watch mode follows only the paths that a flow's options name. */
  #usersOf(file: string): string[] | undefined {
    const holds = ({ kind, path }: Input): boolean => kind === 'path' && pathWithin(path, file) !== undefined;
    const users = [...this.#byFile].filter(([, byCell]) => [...byCell.values()].flat().some(holds));
    return users.length > 0 ? users.map(([filepath]) => filepath) : undefined;
  }

  /** Options may be computed, so the files are evaluated to learn them. */
  async #affected(leftOut: TestSpecification[], changed: string[]): Promise<TestSpecification[]> {
    const files = leftOut.filter(({ project }) => cellOf(project) !== undefined);
    if (files.length === 0) return [];
    const [loaded, { affectedFiles, removedFiles }] = await Promise.all([
      collectUnseen(this.#vitest, files),
      import('./changed.ts'),
    ]);
    const inputsOf = (file: TestSpecification): Input[] | undefined =>
      loaded.has(file) ? this.#byFile.get(file.moduleId)?.get(cellOf(file.project)!) : undefined;
    const { root, changed: since } = this.#vitest.config;
    return affectedFiles(files, inputsOf, since ? [...changed, ...(await removedFiles(root, since))] : changed);
  }
}

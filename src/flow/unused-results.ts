import { readFileSync, realpathSync } from 'node:fs';
import type { Node } from '@babel/types';
import { isFile } from '../common/files.ts';
import type { CallSite, Frame } from './call-site.ts';
import { readTree } from './syntax-tree.ts';
import { type Use, useAt } from './value-use.ts';

/** Reads the user's source to find out whether the value of a call, such as `step.check`, is ignored. */
export class UnusedResults {
  readonly #texts = new Map<string, string>();
  readonly #sources = new Map<string, Node | undefined>();
  readonly #inDoubt: boolean;

  /** `inDoubt` is the answer where the source can't tell. `file` is read now, since its lines may move during the run. */
  constructor(file: string | undefined, inDoubt: boolean) {
    this.#inDoubt = inDoubt;
    if (file !== undefined && isFile(file)) this.#texts.set(realpathSync(file), readFileSync(file, 'utf8'));
  }

  isUnused(site: CallSite, onlyAsStatement = false): boolean {
    for (const [depth, frame] of site.frames.entries()) {
      if (!frame.place) {
        if (frame.name.endsWith('.forEach')) return true;
      } else if (depth > 0 && /[/\\]node_modules[/\\]/.test(frame.place.file)) {
        // A value that is returned all the way up to Vitest is the flow's own. Any other library may use it.
        return /[/\\]@?vitest[/\\]/.test(frame.place.file);
      } else {
        const use = this.#useAt(frame.place);
        if (use === undefined) break;
        if (use !== 'returned' || onlyAsStatement) return use === 'discarded';
      }
    }
    return this.#inDoubt;
  }

  #useAt({ file, line, column }: NonNullable<Frame['place']>): Use | undefined {
    if (!this.#sources.has(file)) this.#sources.set(file, readTree(file, this.#texts.get(file)));
    const source = this.#sources.get(file);
    return source && useAt(source, line, column);
  }
}

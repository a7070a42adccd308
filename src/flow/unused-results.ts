import { readFileSync } from 'node:fs';
import type { Node } from '@babel/types';
import type { CallSite, Frame } from './call-site.ts';
import { readTree } from './syntax-tree.ts';
import { type Use, useAt } from './value-use.ts';

/** Tells a check that stands alone from one whose value the flow looks at, by where the call is in the source. */
export class UnusedResults {
  readonly #texts = new Map<string, string>();
  readonly #sources = new Map<string, Node | undefined>();

  constructor(filepath: string) {
    // Read now, since another cell may write an inline snapshot into it and move its lines.
    this.#texts.set(filepath, readFileSync(filepath, 'utf8'));
  }

  /** When in doubt it stands alone, since a wrong red is noticed and a wrong green is not. */
  isUnused(site: CallSite, onlyAsStatement = false): boolean {
    for (const [depth, frame] of site.frames.entries()) {
      if (!frame.place) {
        if (frame.name.endsWith('.forEach')) return true;
      } else if (depth > 0 && /[/\\]node_modules[/\\]/.test(frame.place.file)) {
        // A value that is returned all the way up to Vitest is the flow's own. Any other library may use it.
        return /[/\\]@?vitest[/\\]/.test(frame.place.file);
      } else {
        const use = this.#useAt(frame.place);
        if (use !== 'returned' || onlyAsStatement) return use !== 'used' && use !== 'returned';
      }
    }
    return true;
  }

  #useAt({ file, line, column }: NonNullable<Frame['place']>): Use | undefined {
    if (!this.#sources.has(file)) this.#sources.set(file, readTree(file, this.#texts.get(file)));
    const source = this.#sources.get(file);
    return source && useAt(source, line, column);
  }
}

import { createRequire } from 'node:module';

/** The built file of `<name>.entry.ts`, from which a thread or a helper process starts. */
export function entryPath(name: string): string {
  return createRequire(import.meta.url).resolve(`#entries/${name}`);
}

import { hash } from 'node:crypto';
import { join } from 'node:path';

export const FIXTURES = join(import.meta.dirname, 'fixtures');
export const PROVIDERS = ['scripted', 'codex', 'claude'];

/**
 * A run belongs to its folder: it stores that path, and hashes of it. The fixtures hold placeholders for those, which
 * are worked out here as the released version did, and on purpose with none of today's source.
 */
export function placeholdersOf(dir) {
  const hashes = [...PROVIDERS, 'killed'].flatMap(runId =>
    ['', 'model.ts'].map(path => [
      `@HASH(${runId},${path})@`,
      hash('sha256', JSON.stringify([runId, join(dir, path)])),
    ]),
  );
  // Claude Code names a conversation's folder after the working folder.
  return [...hashes, ['@DIR@', dir], ['@DASHED-DIR@', dir.replace(/[^a-zA-Z0-9]/g, '-')]];
}

import type { Usage } from '../../shared/steps.ts';
import { totalTokens } from '../../shared/usage.ts';
import type { Tokens } from './protocol.ts';

/** Turns each thread's running totals into increments. */
export class UsageMeter {
  readonly #totals = new Map<string, Tokens>();

  /** What was used since the last reading, if anything. A resumed or forked thread doesn't start at zero. */
  read(threadId: string, { total, last }: { total: Tokens; last: Tokens }): Usage | undefined {
    const before = this.#totals.get(threadId);
    this.#totals.set(threadId, total);
    const since = (key: keyof Tokens): number =>
      before ? Math.max(0, (total[key] ?? 0) - (before[key] ?? 0)) : (last[key] ?? 0);
    const usage = {
      inputTokens: since('inputTokens'),
      cachedInputTokens: since('cachedInputTokens'),
      outputTokens: since('outputTokens'),
    };
    return totalTokens(usage) > 0 ? usage : undefined;
  }
}

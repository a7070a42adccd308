import type { Usage } from '../../common/steps.ts';
import { totalTokens } from '../../common/usage.ts';
import type { Notification, Tokens } from './protocol.ts';

/** Turns each thread's running totals into increments. */
export class UsageMeter {
  readonly #totals = new Map<string, Tokens>();
  /** The threads that are compacting, and whether a request of that has been counted. */
  readonly #compacting = new Map<string, boolean>();

  /** What was used since the last notification, if anything. */
  read({ method, params }: Notification): Usage | undefined {
    const { threadId } = params;
    if (method === 'item/started' && params.item.type === 'contextCompaction') this.#compacting.set(threadId, false);
    if (method === 'item/completed' && params.item.type === 'contextCompaction') this.#compacting.delete(threadId);
    if (method === 'turn/completed') this.#compacting.delete(threadId);
    // The totals leave out a compaction that the service did, and include one that Codex did itself.
    if (method === 'rawResponse/completed' && params.usage && this.#compacting.has(threadId)) {
      this.#compacting.set(threadId, true);
      return difference(params.usage);
    }
    if (method !== 'thread/tokenUsage/updated') return undefined;
    const { total, last } = params.tokenUsage;
    const before = this.#totals.get(threadId);
    this.#totals.set(threadId, total);
    if (this.#compacting.get(threadId)) return undefined;
    // A resumed or forked thread doesn't start at zero.
    return before ? difference(total, before) : difference(last);
  }
}

function difference(now: Tokens, before?: Tokens): Usage | undefined {
  const since = (key: keyof Tokens): number => Math.max(0, (now[key] ?? 0) - (before?.[key] ?? 0));
  const usage = {
    inputTokens: since('inputTokens'),
    cachedInputTokens: since('cachedInputTokens'),
    outputTokens: since('outputTokens'),
  };
  return totalTokens(usage) > 0 ? usage : undefined;
}

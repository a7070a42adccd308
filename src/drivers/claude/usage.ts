import type { Usage } from '../../common/steps.ts';
import { addUsage } from '../../common/usage.ts';
import type { ApiUsage, ModelUsage, Result } from './protocol.ts';

const NOTHING: Usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, usd: 0 };

/**
 * Turns Claude Code's figures into increments. Tokens are reported request by request, so that a budget can stop a
 * turn. The turn's result adds the rest, since only it has the cost and all that sub-agents used.
 */
export class UsageMeter {
  readonly #report: (usage: Usage) => void;
  /** Reported, and not yet covered by a result. */
  #unsettled = NOTHING;
  #totals = NOTHING;
  /** The total cost as of the last result. Unknown at first in a resumed conversation, whose totals go on. */
  #settledUsd: number | undefined;

  constructor(report: (usage: Usage) => void, isResumed: boolean) {
    this.#report = report;
    this.#settledUsd = isResumed ? undefined : 0;
  }

  onRequest(usage: ApiUsage): void {
    const cachedInputTokens = usage.cache_read_input_tokens ?? 0;
    const inputTokens = (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + cachedInputTokens;
    this.#reportAhead({ inputTokens, cachedInputTokens, outputTokens: usage.output_tokens ?? 0, usd: 0 });
  }

  /** The conversation's total cost, asked for in the middle of a turn. */
  onCost(totalUsd: number): void {
    this.#settledUsd ??= totalUsd;
    this.#reportAhead({ ...NOTHING, usd: Math.max(0, totalUsd - this.#settledUsd - (this.#unsettled.usd ?? 0)) });
  }

  onResult({ modelUsage, model_usage_since_last_result: sinceLast, total_cost_usd }: Result): void {
    if (!modelUsage) return;
    const totals = sum(modelUsage);
    const used = sinceLast ? sum(sinceLast) : excess(totals, this.#totals);
    const due = excess(used, this.#unsettled);
    this.#unsettled = excess(this.#unsettled, used);
    this.#totals = totals;
    this.#settledUsd = total_cost_usd;
    if (!isNothing(due)) this.#report(due);
  }

  #reportAhead(usage: Usage): void {
    if (isNothing(usage)) return;
    this.#unsettled = addUsage(this.#unsettled, usage);
    this.#report(usage);
  }
}

function sum(byModel: Record<string, ModelUsage>): Usage {
  return Object.values(byModel).reduce(
    (total, { inputTokens, cacheCreationInputTokens, cacheReadInputTokens, outputTokens, costUSD }) =>
      addUsage(total, {
        inputTokens: inputTokens + cacheCreationInputTokens + cacheReadInputTokens,
        cachedInputTokens: cacheReadInputTokens,
        outputTokens,
        usd: costUSD,
      }),
    NOTHING,
  );
}

/** By how much `a` is more than `b`, field by field. */
function excess(a: Usage, b: Usage): Usage {
  const over = (field: keyof Usage): number => Math.max(0, (a[field] ?? 0) - (b[field] ?? 0));
  return {
    inputTokens: over('inputTokens'),
    cachedInputTokens: over('cachedInputTokens'),
    outputTokens: over('outputTokens'),
    usd: over('usd'),
  };
}

function isNothing(usage: Usage): boolean {
  return Object.values(usage).every(amount => amount === 0);
}

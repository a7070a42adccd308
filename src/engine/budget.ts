import { BudgetError, ConfigError } from '../common/errors.ts';
import type { Budget, Prices } from '../common/options.ts';
import type { Usage } from '../common/steps.ts';
import { NO_USAGE, type Spent, totalTokens } from '../common/usage.ts';

/** What a flow or a whole run has spent of its budget. */
export class BudgetTracker {
  /** The first refusal or interruption. */
  exceeded: BudgetError | undefined;
  /** Some of it went to trials that the gate added, so running out makes the run inconclusive instead of failed. */
  hasAddedTrials = false;
  readonly #budget: Budget;
  readonly #owner: string;
  readonly #spent: { steps: number; tokens: number; usd: number };
  readonly #running = new Set<(error: BudgetError) => void>();

  /** `owner` is `'flow'`, `'run'`, or a part of a scene. */
  constructor(budget: Budget, owner: string, { steps, usage }: Spent = { steps: 0, usage: NO_USAGE }) {
    this.#budget = budget;
    this.#owner = owner;
    this.#spent = { steps, tokens: totalTokens(usage), usd: usage.usd ?? 0 };
  }

  /** A limit on something that nobody counts could never be reached, so it is refused. */
  assertMeasurable(provider: string, known: { tokens: boolean; usd: boolean }): void {
    if (this.#budget.tokens !== undefined && !known.tokens) {
      throw new ConfigError(
        `budget.tokens can't be enforced, since "${provider}" reported no usage. Use budget.steps.`,
      );
    }
    if (this.#budget.usd !== undefined && !known.usd) {
      throw new ConfigError(
        `budget.usd can't be enforced, since "${provider}" reports no cost. Set prices: { input, cachedInput, output } in dollars per million tokens, or use budget.steps.`,
      );
    }
  }

  /** Counts a new step, and calls `interrupt` if the budget runs out before the returned function is called. */
  admit(interrupt: (error: BudgetError) => void): () => void {
    const { steps = Infinity } = this.#budget;
    const refusal = this.#overrun() ?? (this.#spent.steps >= steps && this.#error(`all ${steps} steps`, 'steps'));
    if (refusal) {
      this.exceeded ??= refusal;
      throw refusal;
    }
    this.#spent.steps++;
    this.#running.add(interrupt);
    return () => this.#running.delete(interrupt);
  }

  charge(usage: Usage): void {
    this.#spent.tokens += totalTokens(usage);
    this.#spent.usd += usage.usd ?? 0;
    const error = this.#overrun();
    if (!error) return;
    this.exceeded ??= error;
    for (const interrupt of this.#running) interrupt(error);
  }

  #overrun(): BudgetError | undefined {
    const { tokens = Infinity, usd = Infinity } = this.#budget;
    if (this.#spent.tokens > tokens) return this.#error(`${this.#spent.tokens} of ${tokens} tokens`, 'tokens');
    if (this.#spent.usd > usd) return this.#error(`$${this.#spent.usd.toPrecision(4)} of $${usd}`, 'usd');
    return undefined;
  }

  #error(amount: string, limit: keyof Budget): BudgetError {
    const place = this.#owner === 'run' ? "the plugin's" : `the ${this.#owner}'s`;
    return new BudgetError(
      `The ${this.#owner} has used ${amount} in its budget. Raise ${place} budget.${limit} to go on.`,
      this.#owner === 'run' ? 'run' : 'flow',
      this.hasAddedTrials,
    );
  }
}

export function priced(usage: Usage, prices: Prices | undefined): Usage {
  if (!prices) return usage;
  const { input, cachedInput = input, output } = prices;
  const uncached = usage.inputTokens - usage.cachedInputTokens;
  return {
    ...usage,
    usd: (uncached * input + usage.cachedInputTokens * cachedInput + usage.outputTokens * output) / 1e6,
  };
}

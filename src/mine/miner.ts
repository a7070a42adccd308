import { hash } from 'node:crypto';
import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { privateCacheDir } from '../loader/cache-dir.ts';
import type { Provider } from '../common/options.ts';
import { createMasker } from '../common/secrets/index.ts';
import { asciiWords, truncate } from '../common/text/format.ts';
import { plainLine } from '../common/text/plain.ts';
import { createOnce, namesIn, readIfPresent } from '../store/files.ts';
import type { Repository } from '../workspace/git.ts';
import { type Commit, obstacleTo } from './commits.ts';
import { flowSource } from './flow-source.ts';
import { type Facts, cleanMessage, isThin, readFacts, toPrompt, withoutFix } from './prompt.ts';
import { type Task, type TestPlan, toTask } from './task.ts';
import { type TryContext, type TryResult, tryTask } from './try-task.ts';

const SHORT_ID = 8;
/** Of the saved results. */
const FORMAT = 1;

export type Outcome =
  | { type: 'written'; file: string; tests: number; isThin: boolean }
  | { type: 'exists'; file: string }
  | { type: 'dropped'; reason: string; output?: string };

export interface MinerOptions extends TestPlan {
  /** Absolute. */
  out: string;
  describe?: Provider;
}

export function shortId({ id }: Commit): string {
  return id.slice(0, SHORT_ID);
}

/** Turns one commit at a time into a flow file, or says why it can't. */
export class Miner {
  readonly #repository: Repository;
  readonly #options: MinerOptions;
  readonly #context: TryContext;
  /** Holds a result per commit, so that a run that was stopped can go on. It is outside the checkout. */
  readonly #resultsFolder: string | undefined;

  constructor(repository: Repository, options: MinerOptions, context: TryContext) {
    this.#repository = repository;
    this.#options = options;
    this.#context = context;
    const { test, junit, setup, packages } = options;
    const cache = privateCacheDir();
    this.#resultsFolder =
      cache &&
      join(cache, 'mined', hash('sha256', JSON.stringify([FORMAT, context.cwd, test, junit, setup, packages])));
  }

  async mine(commit: Commit): Promise<Outcome> {
    const { out } = this.#options;
    // By its id alone, since the user may have renamed the rest.
    const existing = namesIn(out).find(name => name.startsWith(`${shortId(commit)}-`));
    if (existing) return { type: 'exists', file: join(out, existing) };
    const obstacle = obstacleTo(commit);
    if (obstacle) return { type: 'dropped', reason: obstacle };

    const [task, facts] = await Promise.all([toTask(this.#repository, commit), readFacts(this.#repository, commit)]);
    const result = await this.#try(task, facts);
    return 'tests' in result ? this.#write(task, facts, result.tests) : { type: 'dropped', ...result };
  }

  async #try(task: Task, { newTests }: Facts): Promise<TryResult> {
    const file = this.#resultsFolder && join(this.#resultsFolder, `${task.commit.id}.json`);
    const saved = file && readIfPresent(file);
    if (saved) return JSON.parse(saved) as TryResult;
    // A runner puts its suites in front of a test's name, and pytest its parameters behind.
    const isNew = (name: string): boolean =>
      name
        .replace(/\[.*\]$/s, '')
        .split(' > ')
        .some(part => newTests.includes(part));
    const result = await tryTask(task, this.#options, this.#context, isNew);
    if (file && ('tests' in result || result.isFinal)) createOnce(file, JSON.stringify(result));
    return result;
  }

  async #write(task: Task, facts: Facts, tests: string[]): Promise<Outcome> {
    const { commit } = task;
    const { out, describe } = this.#options;
    const { inheritedEnv, signal } = this.#context;
    const masker = createMasker(inheritedEnv);
    const message = masker.text(withoutFix(cleanMessage(commit.message), facts));
    const subject = truncate(plainLine(message.split('\n', 1)[0]!), 100);
    let description = message;
    if (describe) {
      const { describeCommit } = await import('./describe.ts');
      description = masker.text(
        await describeCommit(describe, { repository: this.#repository, commit, facts, signal }),
      );
    }
    const text = {
      title: `${shortId(commit)} ${subject}`.trim(),
      prompt: toPrompt(description, facts),
      isThin: isThin(description),
      tests,
    };
    const words = asciiWords(subject) ?? ['task'];
    const file = join(out, `${shortId(commit)}-${words.slice(0, 6).join('-').slice(0, 50)}.flow.ts`);
    mkdirSync(out, { recursive: true });
    if (!createOnce(file, flowSource(task, this.#options, out, text))) return { type: 'exists', file };
    chmodSync(file, 0o644);
    return { type: 'written', file, tests: tests.length, isThin: text.isThin };
  }
}

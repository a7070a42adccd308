import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AssistantModelMessage, JSONValue, ModelMessage } from 'ai';
import type { Launch, ToolResult } from '../../common/driver.ts';
import { StateError } from '../../common/errors.ts';
import { createMasker, type Masker } from '../../common/secrets/index.ts';

const FORMAT = 1;

interface Origin {
  format: number;
  persona?: string;
}

/** A whole reply, verbatim, so that the provider's metadata survives. Or the results of its calls. */
type Entry = { prompt?: string; reply: AssistantModelMessage[] } | { results: readonly ToolResult[] };

/** The exchanges of a conversation. With `persist` they are also kept on disk, a line each, with secrets masked. */
export class History {
  readonly id: string;
  readonly persona: string | undefined;
  readonly messages: ModelMessage[] = [];
  /** The tool of each call that has no result yet, by the call's id. */
  readonly #openCalls = new Map<string, string>();
  /** The calls that had their results when the conversation was restored. */
  readonly #answered = new Set<string>();
  #lastResults: string | undefined;
  readonly #file: string | undefined;
  readonly #masker: Masker;

  constructor({ sessionId, sessionDir, persist, persona, inheritedEnv, env }: Launch) {
    this.#masker = createMasker(inheritedEnv, env);
    this.id = sessionId ?? randomUUID();
    this.persona = persona;
    const file = join(sessionDir, `${encodeURIComponent(this.id)}.jsonl`);
    this.#file = persist ? file : undefined;
    if (sessionId === undefined) this.#save({ format: FORMAT, persona });
    else this.#restore(file);
  }

  addReply(prompt: string | undefined, reply: AssistantModelMessage[]): void {
    this.#add({ prompt, reply });
  }

  /** Gives a prompt to send in their place when a resumed scene brings results that came too late, or twice. */
  addResults(results: readonly ToolResult[]): string | undefined {
    if (results.length > 0 && results.every(({ id }) => this.#answered.has(id) && !this.#openCalls.has(id))) {
      const last = this.messages.at(-1);
      if (last?.role === 'tool' && this.#lastResults === JSON.stringify(results)) return undefined;
      this.abandonCalls();
      return `The results of your earlier tool calls: ${JSON.stringify(results)}`;
    }
    const open = new Set(this.#openCalls.keys());
    if (results.length === 0 || results.length !== open.size || !results.every(({ id }) => open.delete(id))) {
      const calls = [...this.#openCalls.keys()].join(', ') || 'none';
      throw new StateError(`Each open tool call needs exactly one result. The open calls are: ${calls}.`);
    }
    this.#add({ results });
    return undefined;
  }

  /** No model takes a new prompt while a call lacks its result. */
  abandonCalls(): void {
    const result = 'This call has no result, because the work was interrupted.';
    const results = [...this.#openCalls.keys()].map(id => ({ id, result, isError: true }));
    if (results.length > 0) this.#add({ results });
  }

  #add(entry: Entry): void {
    this.#save(entry);
    this.#apply(entry);
  }

  #apply(entry: Entry): void {
    if ('results' in entry) {
      this.messages.push({
        role: 'tool',
        content: entry.results.map(({ id, result, isError }) => ({
          type: 'tool-result',
          toolCallId: id,
          toolName: this.#openCalls.get(id)!,
          output: { type: isError ? 'error-json' : 'json', value: result as JSONValue },
        })),
      });
      this.#openCalls.clear();
      return;
    }
    if (entry.prompt !== undefined) this.messages.push({ role: 'user', content: entry.prompt });
    this.messages.push(...entry.reply);
    for (const { content } of entry.reply) {
      for (const part of typeof content === 'string' ? [] : content) {
        if (part.type === 'tool-call' && !part.providerExecuted) this.#openCalls.set(part.toolCallId, part.toolName);
      }
    }
  }

  #save(line: Origin | Entry): void {
    if (this.#file === undefined) return;
    try {
      if ('format' in line) mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      appendFileSync(this.#file, `${JSON.stringify(this.#masked(line))}\n`, { mode: 0o600 });
    } catch (error) {
      throw new StateError(`The conversation could not be saved: ${(error as Error).message}`);
    }
  }

  #masked(line: Origin | Entry): object {
    const masker = this.#masker;
    if (!('reply' in line)) return masker.value(line);
    // Signatures and encrypted reasoning can look like tokens, and are worthless once changed.
    const reply = line.reply.map(({ content, ...message }) => ({
      ...message,
      content:
        typeof content === 'string'
          ? masker.text(content)
          : content.map(part => ({
              ...masker.value(part),
              ...('providerOptions' in part && { providerOptions: part.providerOptions }),
            })),
    }));
    return { prompt: masker.value(line.prompt), reply };
  }

  #restore(file: string): void {
    try {
      const bytes = readFileSync(file);
      // A last line with no end is one that a crash cut short.
      const end = bytes.lastIndexOf('\n');
      const lines = bytes.toString('utf8', 0, end).split('\n');
      const [origin, ...entries] = lines.map(line => JSON.parse(line) as unknown) as [Origin, ...Entry[]];
      if (origin.format !== FORMAT) throw new Error(`its format is ${origin.format}, not ${FORMAT}`);
      if (origin.persona !== this.#masker.value(this.persona)) throw new Error('it began with another persona');
      for (const entry of entries) this.#apply(entry);
      const given = entries.flatMap(entry => ('results' in entry ? [entry.results] : []));
      for (const { id } of given.flat()) this.#answered.add(id);
      this.#lastResults = JSON.stringify(given.at(-1));
      if (this.#file !== undefined) truncateSync(file, end + 1);
    } catch (error) {
      throw new StateError(
        `The conversation in ${file} can't be continued (${(error as Error).message}). Use a new runId, and no sessionId.`,
      );
    }
  }
}

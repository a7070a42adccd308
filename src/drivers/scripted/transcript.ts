import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import { StateError } from '../../common/errors.ts';
import { tryParseJson } from '../../common/json.ts';
import type { ScriptRequest } from '../../common/script.ts';
import { createMasker, type Masker } from '../../common/secrets/index.ts';

type Message = ScriptRequest['history'][number];

const FORMAT = 1;

/** What has been said in a conversation. With `persist` it is also kept on disk, masked, a line per message. */
export class Transcript {
  readonly id: string;
  readonly messages: Message[];
  readonly #saved: { file: string; masker: Masker } | undefined;

  constructor({ sessionId, sessionDir, persist, inheritedEnv, env }: Launch) {
    this.id = sessionId ?? `scripted-${Date.now().toString(36)}-${Math.random().toString(36).slice(2)}`;
    const file = (): string => join(sessionDir, `${encodeURIComponent(this.id)}.jsonl`);
    this.messages = sessionId === undefined ? [] : read(file(), sessionId);
    this.#saved = persist ? { file: file(), masker: createMasker(inheritedEnv, env) } : undefined;
    this.#save({ format: FORMAT });
  }

  add(message: Message): void {
    this.messages.push(message);
    this.#save(message);
  }

  #save(line: object): void {
    if (!this.#saved) return;
    const { file, masker } = this.#saved;
    try {
      if (this.messages.length === 0) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      // The line break comes first, so that a line which a crash cut short can't spoil the next.
      appendFileSync(file, `\n${JSON.stringify(masker.value(line))}`, { mode: 0o600 });
    } catch (error) {
      throw new StateError(`The conversation could not be saved: ${(error as Error).message}`);
    }
  }
}

function read(file: string, id: string): Message[] {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new StateError(
      `The scripted conversation "${id}" can't be continued (${(error as Error).message}). Use a new runId, and no sessionId.`,
    );
  }
  const lines = text
    .split('\n')
    .flatMap(line => (tryParseJson(line) as (Message & { format?: number }) | undefined) ?? []);
  if (lines[0]?.format !== FORMAT) {
    throw new StateError(`${file} is no conversation that this version can read. Use a new runId.`);
  }
  return lines.filter(line => line.format === undefined);
}

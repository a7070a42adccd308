import { join } from 'node:path';
import { StateError } from '../common/errors.ts';
import { isPlainObject, tryParseJson } from '../common/json.ts';
import { createOnce, namesIn, readIfPresent } from './files.ts';
import { deepFreeze, sha256, type Value } from './json.ts';
import type { Fault, SentRequest } from './scene-entries.ts';
import type { CallHistory, SceneHistory } from './scene-history.ts';

export type Settlement = { status: 'answered'; reply: Value } | { status: 'failed'; fault: Fault };

const FORMAT = 1;
const FOLDER = 'interactions';

/** One attempt's request and reply on disk. Each is written once, by whichever process comes first. */
export class Mailbox {
  readonly path: string;
  readonly address: SentRequest;
  readonly #runDir: string;

  constructor(runDir: string, address: SentRequest) {
    const { interaction, key, attempt } = address;
    const name = sha256(JSON.stringify([interaction, key])).slice(0, 32);
    this.#runDir = runDir;
    this.address = address;
    this.path = join(runDir, FOLDER, attempt === 0 ? name : `${name}-${attempt}`);
  }

  /** The last attempt at a key, if it was ever sent. */
  static latest(runDir: string, interaction: string, key: string): Mailbox | undefined {
    let latest: Mailbox | undefined;
    for (let next = new Mailbox(runDir, { interaction, key, attempt: 0 }); next.request(); next = next.next())
      latest = next;
    return latest;
  }

  /** The last attempt at every key. */
  static all(runDir: string): Mailbox[] {
    const firsts = namesIn(join(runDir, FOLDER)).filter(name => /^[\da-f]+\.request\.json$/.test(name));
    return firsts.flatMap(name => {
      const { interaction, key } = read<SentRequest>(join(runDir, FOLDER, name))!;
      return Mailbox.latest(runDir, interaction, key) ?? [];
    });
  }

  next(): Mailbox {
    return new Mailbox(this.#runDir, { ...this.address, attempt: this.address.attempt + 1 });
  }

  /** What sent it, or an earlier attempt that `answer` has followed up. */
  senderIn(history: SceneHistory): CallHistory | undefined {
    for (let { attempt } = this.address; attempt >= 0; attempt--) {
      const sender = history.senderOf({ ...this.address, attempt });
      if (sender) return sender;
    }
    return undefined;
  }

  /** `false` when there is one already. */
  putRequest(request: Value): boolean {
    return this.#put('request', { request });
  }

  putSettlement(settlement: Settlement): boolean {
    return this.#put('reply', settlement);
  }

  request(): { request: Value } | undefined {
    return read(`${this.path}.request.json`);
  }

  settlement(): Settlement | undefined {
    return read(`${this.path}.reply.json`);
  }

  #put(part: string, content: object): boolean {
    return createOnce(`${this.path}.${part}.json`, JSON.stringify({ format: FORMAT, ...this.address, ...content }));
  }
}

function read<T>(file: string): T | undefined {
  const text = readIfPresent(file);
  if (text === undefined) return undefined;
  const content = tryParseJson(text);
  if (isPlainObject(content) && content.format === FORMAT) return deepFreeze(content as T);
  throw new StateError(`${file} is damaged, or has another format than ${FORMAT}. Restore it, or start a new run.`);
}

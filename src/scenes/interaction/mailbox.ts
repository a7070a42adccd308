import { join } from 'node:path';
import { StateError } from '../../shared/errors.ts';
import { isPlainObject } from '../../shared/json.ts';
import { createOnce, readIfPresent } from '../../store/files.ts';
import { deepFreeze, sha256, tryParseJson, type Value } from '../values/json.ts';
import type { Fault } from '../values/types.ts';

export type Settlement = { status: 'answered'; reply: Value } | { status: 'failed'; fault: Fault };

const FORMAT = 1;

/** One key's request and reply on disk. Each is written once, by whichever process comes first. */
export class Mailbox {
  readonly path: string;
  readonly #address: { interaction: string; key: string };

  constructor(runDir: string, interaction: string, key: string) {
    this.#address = { interaction, key };
    this.path = join(runDir, 'interactions', sha256(JSON.stringify([interaction, key])).slice(0, 32));
  }

  /** `false` when there is one already. */
  putRequest(request: Value): boolean {
    return this.#put('request', { request });
  }

  putSettlement(settlement: Settlement): boolean {
    return this.#put('reply', settlement);
  }

  request(): { request: Value } | undefined {
    return this.#get('request');
  }

  settlement(): Settlement | undefined {
    return this.#get('reply');
  }

  #put(part: string, content: object): boolean {
    return createOnce(`${this.path}.${part}.json`, JSON.stringify({ format: FORMAT, ...this.#address, ...content }));
  }

  #get<T>(part: string): T | undefined {
    const file = `${this.path}.${part}.json`;
    const text = readIfPresent(file);
    if (text === undefined) return undefined;
    const content = tryParseJson(text);
    if (isPlainObject(content) && content.format === FORMAT) return deepFreeze(content as T);
    throw new StateError(`${file} is damaged, or has another format than ${FORMAT}. Restore it, or start a new run.`);
  }
}

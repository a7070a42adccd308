import { basename } from 'node:path';
import { inspect } from 'node:util';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import type { Environment } from '../../src/common/options.ts';
import { createStableMasker, type Masker } from '../../src/common/secrets/index.ts';
import { truncate } from '../../src/common/text/format.ts';
import { plainLine } from '../../src/common/text/plain.ts';

type Case = NonNullable<FlowDefinition['each']>;

const PLACEHOLDER = /%[s#]|\$([a-z_]\w*)/gi;

/** Names the flows of a file. Baselines, snapshots and recordings know a flow by its name, so no two get the same. */
export class FlowNames {
  readonly #fallback: string;
  readonly #taken = new Map<object, Set<string>>();
  readonly #env: Environment;
  #masker: Masker | undefined;

  /** `env` is the cell's. */
  constructor(filepath: string, env: Environment = {}) {
    this.#env = env;
    this.#fallback = basename(filepath).replace(/(\.flow)?\.\w+$/, '');
  }

  /** `scope` is the enclosing `describe`. */
  next({ options, each }: FlowDefinition, scope: object): string {
    const given = options.name ?? this.#fallback;
    const wanted = plainLine(each && !(each.named && options.name) ? nameCase(given, each, this.#show) : given);
    const taken = this.#taken.get(scope) ?? new Set();
    let name = wanted;
    for (let count = 2; taken.has(name); count++) name = `${wanted} (${count})`;
    this.#taken.set(scope, taken.add(name));
    return name;
  }

  /** A case may hold a key, and names go into every report. It is masked first, since half a secret isn't recognised. */
  readonly #show = (value: unknown): string => {
    const text = typeof value === 'string' ? value : inspect(value, { depth: 1, breakLength: Infinity });
    return truncate((this.#masker ??= createStableMasker(process.env, this.#env)).text(text), 80);
  };
}

/** A name without the number that tells it from others like it. */
export function withoutCount(name: string): string {
  return name.replace(/(?: \(\d+\))+$/, '');
}

function nameCase(template: string, { item, index }: Case, show: (value: unknown) => string): string {
  const fields = Object(item) as Record<string, unknown>;
  const name = template.replace(PLACEHOLDER, (placeholder, key: string | undefined) => {
    if (key === undefined) return placeholder === '%#' ? String(index) : show(item);
    return key in fields ? show(fields[key]) : placeholder;
  });
  return name === template ? `${template}: ${show(typeof item === 'object' ? (fields.name ?? item) : item)}` : name;
}

import { threadId } from 'node:worker_threads';
import { canonicalJson } from '../common/json.ts';
import type { AgentOptions, Environment } from '../common/options.ts';
import type { Json } from '../common/steps.ts';
import { type Identity, ROWS } from './table.ts';

const modelIds = new WeakMap<object, string>();
let lastModelId = 0;

/** The options that an identity rests on, as data that can be stored. */
export function identityOf(identity: Identity, options: AgentOptions): Record<string, Json> {
  const values: Record<string, Json> = {};
  for (const [name, option] of ROWS) {
    if (!option.identities.includes(identity)) continue;
    const value = option.comparedAs ? option.comparedAs(options[name], options) : options[name];
    if (value !== undefined) values[name] = typeof value === 'function' ? 'a function' : (value as Json);
  }
  return values;
}

/** Equal for two agents of this process that are the same in the sense of `identity`. */
export function identityKey(identity: Identity, options: AgentOptions): string {
  return canonicalJson([identityOf(identity, options), modelIdOf(options)]);
}

/** Two model objects of one name can hold different keys, so each object is a model of its own. */
function modelIdOf({ model }: AgentOptions): string | null {
  if (typeof model !== 'object') return null;
  if (!modelIds.has(model)) modelIds.set(model, `${threadId}-${++lastModelId}`);
  return modelIds.get(model)!;
}

/** Equal for two threads of one test run, though Vitest numbers them and each may list its variables in its own order. */
export function comparableVariables(env: Environment): string {
  const variables = Object.entries(env).filter(([name]) => !/^VITEST_.*_ID$/.test(name));
  return canonicalJson(Object.fromEntries(variables) as Json);
}

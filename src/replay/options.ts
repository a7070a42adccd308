// The options of an agent that can change what it does, in a form that is the same on every machine.
import { homedir } from 'node:os';
import { identityOf } from '../options/identity.ts';
import type { AgentSpec } from '../common/host.ts';
import { type Environment, modelName } from '../common/options.ts';
import { isSecretVariable, type Masker } from '../common/secrets/index.ts';
import type { Hashes, Options } from './format.ts';
import { digest, sorted } from './hashes.ts';
import { digestNamedFiles, digestWithImports } from './named-files.ts';
import type { Portable } from './portable.ts';

export interface OptionContext {
  root: string;
  cwd: string;
  portable: Portable;
  masker: Masker;
}

export function optionsOf(agent: AgentSpec, { root, cwd, portable, masker }: OptionContext): Options {
  const { command, model, extraArgs, script, env } = agent;
  const hasPaths = command !== undefined || extraArgs.length > 0 || Object.keys(env).length > 0;
  const places = hasPaths ? portable.with({ home: homedir(), node: process.execPath }) : portable;
  const store = <T>(value: T): T => places.store(masker.value(value));
  const name = modelName(model);
  const options: Partial<Options> = {
    ...store(Object.fromEntries(Object.entries(identityOf('recording', agent)).filter(([, value]) => isSet(value)))),
    // These three are stored in forms of their own.
    command: command && store([...command]),
    script: script && digestWithImports(script),
    env: undefined,
    access: agent.access,
    approvals: agent.asksApproval ? 'a function' : undefined,
    answers: agent.asksQuestions ? 'a function' : undefined,
  };
  for (const variable of Object.keys(env).sort()) {
    const value = env[variable];
    // A fork has no keys, so there a secret's variable is empty or unset.
    const isSecret = isSecretVariable(variable, 'any value') && (!value || isSecretVariable(variable, value));
    if (!isSecret) options[`env.${variable}`] = value === undefined ? 'unset' : digest(store(value));
  }
  const named = digestNamedFiles([...(command ?? []), ...extraArgs, name ?? ''], root, cwd);
  for (const [path, hash] of named) options[`file ${path}`] = hash;
  return withoutUnset(options);
}

const NAMES_MODEL = /(?:^|_)MODEL(?:_ID|_NAME)?$/;
const READ_BY: Partial<Record<AgentSpec['provider'], RegExp>> = {
  claude: /^(?:ANTHROPIC|CLAUDE)_/,
  codex: /^(?:OPENAI|CODEX)_/,
};

/** The inherited variables that may choose the agent's model, such as `ANTHROPIC_MODEL`. */
export function modelVariables({ provider, env }: AgentSpec, inherited: Environment): Hashes {
  const names = Object.keys(inherited).filter(
    name => NAMES_MODEL.test(name) && (READ_BY[provider]?.test(name) ?? true) && inherited[name] && !(name in env),
  );
  return sorted(names.map(name => [`$${name}`, digest(inherited[name]!)]));
}

function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== null && value !== false;
}

export function withoutUnset(options: Partial<Options>): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
}

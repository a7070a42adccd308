// From the layers of options that a user wrote to one agent's settings.
import { isAbsolute, resolve } from 'node:path';
import type { AgentOptions, LaunchOptions, Provider, WorkspaceOptions } from '../common/options.ts';
import { validate, validateValue } from './rules.ts';
import { AGENT_RULES, type Defaulted, ROWS } from './table.ts';

/** Options that are merged, with absolute paths and defaults. */
export type Settings = AgentOptions & Required<Pick<AgentOptions, Defaulted | 'provider'>>;

/** Where relative paths start. These are functions because finding the caller's file is costly. */
export interface PathBases {
  file(this: void): string;
  /** For `cwd`, `stateDir` and `command`. */
  here(this: void): string;
}

export function fromFile(file: () => string): PathBases {
  return { file, here: file };
}

/** The provider that these options name, directly or through a command. */
export function namedProvider({ provider, command }: AgentOptions): Provider | undefined {
  if (provider !== undefined || command === undefined) return provider;
  return [command].flat().join(' ') === 'claude' ? 'claude' : 'codex';
}

export function providerOf(options: AgentOptions): Provider {
  return namedProvider(options) ?? 'codex';
}

export function isScripted({ provider, script }: AgentOptions): boolean {
  return provider === 'scripted' || script !== undefined;
}

/** Checks options, and makes their paths absolute. `path` is where they sit in larger options. */
export function readOptions(options: unknown, { file, here }: PathBases, path?: string): AgentOptions {
  validate<AgentOptions>(options, AGENT_RULES, path);
  const from = (base: () => string) => (given: string) => (isAbsolute(given) ? given : resolve(base(), given));
  const paths = { fromFile: from(file), fromHere: from(here) };
  const read: Record<string, unknown> = { ...options };
  for (const [name, option] of ROWS) {
    if (option.resolve && read[name] !== undefined) read[name] = option.resolve(read[name], paths);
  }
  return read;
}

/** Lays `over` on top of `under`. */
export function mergeOptions(under: AgentOptions, over: AgentOptions): AgentOptions {
  // A command may be a wrapper of any CLI, so it doesn't replace a provider that an earlier layer named.
  const provider = over.provider ?? under.provider ?? namedProvider(over);
  const replaced = {
    provider: provider !== undefined && provider !== (namedProvider(under) ?? provider),
    workspace: over.workspace !== undefined && under.workspace !== undefined,
  };
  const merged: Record<string, unknown> = {};
  for (const [name, option] of ROWS) {
    const kept = option.belongsTo && replaced[option.belongsTo] ? undefined : under[name];
    const given = over[name];
    const value = given === undefined ? kept : option.merge && kept !== undefined ? option.merge(kept, given) : given;
    if (value !== undefined) merged[name] = value;
  }
  // A plain model starts no process to give another provider's environment to.
  if (provider === 'model' && (replaced.provider || over.env)) merged.env = over.env;
  return merged;
}

/** Lays a flow's options over those of its surroundings, and fills in the defaults. */
export function toSettings(options: AgentOptions, under: AgentOptions): Settings {
  const provider = namedProvider(options) ?? providerOf(under);
  const settings: Record<string, unknown> = {
    ...mergeOptions({ ...under, provider: providerOf(under) }, { ...options, provider }),
  };
  for (const [name, option] of ROWS) {
    if (settings[name] === undefined && 'default' in option) settings[name] = option.default;
    if (option.configComesLast && under[name] && options[name])
      settings[name] = option.merge!(options[name], under[name]);
  }
  const { ATF_REPLAY } = process.env;
  if (ATF_REPLAY) {
    validateValue('ATF_REPLAY', ATF_REPLAY, AGENT_RULES.replay);
    settings.replay = ATF_REPLAY;
  }
  return settings as unknown as Settings;
}

export function driverOptions(settings: Settings): Pick<Settings, keyof LaunchOptions> {
  return optionsFor('driver', settings) as Settings;
}

export function workspaceOptions(options: WorkspaceOptions): WorkspaceOptions {
  return optionsFor('workspace', options);
}

function optionsFor(destination: 'driver' | 'workspace', options: AgentOptions): AgentOptions {
  const names = ROWS.filter(([name, { goesTo }]) => goesTo === destination && options[name] !== undefined);
  return Object.fromEntries(names.map(([name]) => [name, options[name]]));
}

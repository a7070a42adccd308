// What each option of an agent means. Validation, defaults, merging and every identity of an agent follow from here.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import {
  type AgentOptions,
  type ExecOptions,
  type Isolation,
  type LaunchOptions,
  modelName,
  PROVIDERS,
  REPLAY_MODES,
  type StepOptions,
  type WorkspaceOptions,
} from '../common/options.ts';
import * as files from './files.ts';
import * as is from './rules.ts';

/** The questions that "is this the same agent?" can stand for. */
export type Identity =
  /** A missing CLI or a bad login of one would stop the other too. */
  | 'login'
  /** The next flow of a file can go on with the same agent. */
  | 'conversation'
  /** A saved run can be continued. Its hashes are stored, so an option that is new here must not count while unset. */
  | 'checkpoint'
  /** A recording of one fits the other. */
  | 'recording'
  /** One process of the CLI can serve both. */
  | 'process';

/** Each makes a path absolute. */
export interface PathResolvers {
  /** From the file that names the path. */
  fromFile(this: void, path: string): string;
  /** In a script, from the working folder, since such a path often comes from its arguments. Otherwise `fromFile`. */
  fromHere(this: void, path: string): string;
}

export interface Option<T = unknown> {
  rule: is.Rule;
  identities: readonly Identity[];
  /** Who gets the value as it is: the driver in its `Launch`, or the workspace. */
  goesTo?: 'driver' | 'workspace';
  default?: T;
  /** It makes sense only with that option, and is dropped when a later layer replaces that one. */
  belongsTo?: 'provider' | 'workspace';
  resolve?(value: T, paths: PathResolvers): T;
  /** Without it, the later layer replaces the earlier. */
  merge?(under: T, over: T): T;
  /** The config's value is merged over the flow's own, so that cells which differ in it really differ. */
  configComesLast?: true;
  /** What stands for the value in an identity. `undefined` leaves the option out. */
  comparedAs?(value: T | undefined, options: AgentOptions): unknown;
}

type Destination<Name> = Name extends keyof LaunchOptions
  ? { goesTo: 'driver' }
  : Name extends keyof WorkspaceOptions
    ? { goesTo: 'workspace' }
    : { goesTo?: never };

type Table = { [Name in keyof Required<AgentOptions>]: Option<Required<AgentOptions>[Name]> & Destination<Name> };

const TRIALS = is.whole(1, 10_000);
const ALL = ['login', 'conversation', 'checkpoint', 'recording', 'process'] as const;
const ALL_BUT_PROCESS = ['login', 'conversation', 'checkpoint', 'recording'] as const;

export const OPTIONS = {
  provider: { rule: is.oneOf(PROVIDERS), goesTo: 'driver', identities: ALL },
  command: {
    rule: is.command,
    goesTo: 'driver',
    identities: ALL,
    belongsTo: 'provider',
    resolve(command, { fromHere }) {
      const [program = '', ...args] = [command].flat();
      return [/[/\\]/.test(program) ? fromHere(program) : program, ...args];
    },
    comparedAs: (command, { provider }) => [command ?? provider].flat(),
  },
  model: {
    rule: is.model,
    goesTo: 'driver',
    identities: ALL_BUT_PROCESS,
    belongsTo: 'provider',
    // No model's name ends like a module, and the provider may be named elsewhere.
    resolve: (model, { fromFile }) =>
      typeof model === 'string' && /\.[cm]?[jt]s$/.test(model) ? fromFile(model) : model,
    comparedAs: model => modelName(model) ?? null,
  },
  extraArgs: { rule: is.strings, goesTo: 'driver', identities: ALL, belongsTo: 'provider', default: [] },
  env: {
    rule: is.environment,
    goesTo: 'driver',
    identities: ALL,
    default: {},
    merge: (under, over) => ({ ...under, ...over }),
    comparedAs: (env = {}) => Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null])),
  },
  script: {
    rule: { ...is.text, expected: 'the path of a module' },
    goesTo: 'driver',
    identities: ALL_BUT_PROCESS,
    resolve: (script, { fromFile }) => fromFile(script),
    comparedAs: script => script ?? null,
  },
  instructionFiles: {
    rule: is.oneOf(['all', 'project', 'none']),
    goesTo: 'driver',
    identities: ['conversation', 'recording'],
    default: 'all',
  },
  nativeSchema: {
    rule: is.flag,
    goesTo: 'driver',
    identities: ['conversation', 'recording'],
    belongsTo: 'provider',
    default: false,
  },
  sessionId: { rule: is.text, goesTo: 'driver', identities: ['conversation'] },
  isolation: {
    rule: is.isolation,
    goesTo: 'driver',
    identities: ['login', 'conversation', 'process'],
    resolve: resolveIsolation,
    merge: (under, over) => (typeof under === 'object' && typeof over === 'object' ? { ...under, ...over } : over),
  },

  workspace: {
    rule: files.workspace,
    goesTo: 'workspace',
    identities: ['conversation', 'checkpoint'],
    resolve: (workspace, { fromFile }) => files.resolveWorkspace(workspace, fromFile),
    comparedAs: workspace => workspace ?? null,
  },
  setup: { rule: is.texts, goesTo: 'workspace', identities: ['conversation'], belongsTo: 'workspace' },
  overlay: {
    rule: files.fileSources,
    goesTo: 'workspace',
    identities: ['conversation', 'checkpoint'],
    resolve: (overlay, { fromFile }) => files.resolveSources(overlay, fromFile),
    merge: files.mergeSources,
    configComesLast: true,
  },
  ignoreChanges: {
    rule: files.relativeGlobs,
    goesTo: 'workspace',
    identities: ['conversation'],
    merge: (under, over) => [...under, ...over],
  },

  cwd: { rule: is.text, identities: ['login', 'conversation'], resolve: (cwd, { fromHere }) => fromHere(cwd) },
  stateDir: { rule: is.text, identities: ['conversation'], resolve: (dir, { fromHere }) => fromHere(dir) },
  runId: { rule: is.text, identities: ['conversation'] },
  workflowVersion: { rule: is.version, identities: ['conversation', 'checkpoint'], default: 1 },
  approvals: { rule: is.approvals, identities: ['conversation'], default: 'deny' },
  answers: { rule: is.callback, identities: ['conversation'] },
  replay: { rule: is.oneOf(REPLAY_MODES), identities: ['conversation'], default: 'off' },
  inputs: {
    rule: is.texts,
    identities: ['conversation'],
    comparedAs: (inputs, { replay }) => (replay === 'off' ? undefined : inputs),
  },

  name: { rule: is.label, identities: [] },
  timeoutMs: { rule: is.duration, identities: [], default: 3_600_000 },
  idleTimeoutMs: { rule: is.duration, identities: [] },
  progressIntervalMs: { rule: is.orNull(is.duration), identities: [], default: 15_000 },
  maxCorrections: { rule: is.corrections, identities: [], default: Infinity },
  display: { rule: is.display, identities: [] },
  onEvent: { rule: is.callback, identities: [] },
  signal: { rule: is.signal, identities: [] },
  budget: {
    rule: is.budget,
    identities: [],
    merge: (under, over) => ({
      ...under,
      ...Object.fromEntries(Object.entries(over).filter(([, limit]) => limit !== undefined)),
    }),
  },
  prices: { rule: is.prices, identities: [], belongsTo: 'provider' },
  trials: {
    rule: { expected: `${TRIALS.expected}, or 'auto'`, accepts: value => value === 'auto' || TRIALS.accepts(value) },
    identities: [],
  },
  maxTrials: { rule: TRIALS, identities: [] },
  pass: { rule: is.whole(0), identities: [] },
  stopEarly: { rule: is.flag, identities: [] },
} satisfies Table;

/** The options that have a default. */
export type Defaulted = keyof {
  [Name in keyof Table as (typeof OPTIONS)[Name] extends { default: unknown } ? Name : never]: true;
};

function resolveIsolation(isolation: Isolation, { fromFile }: PathResolvers): Isolation {
  if (typeof isolation === 'boolean') return isolation;
  const absolute = (path: string): string => resolve(fromFile(path.replace(/^~(?=$|[/\\])/, () => homedir())));
  const resolved = { ...isolation };
  for (const key of ['read', 'write', 'hide'] as const) resolved[key] &&= resolved[key].map(absolute);
  resolved.dockerfile &&= absolute(resolved.dockerfile);
  return resolved;
}

export const ROWS = Object.entries(OPTIONS) as [keyof AgentOptions, Option][];

export function rulesOf<Name extends keyof AgentOptions>(...names: Name[]): Record<Name, is.Rule> {
  return Object.fromEntries(names.map(name => [name, OPTIONS[name].rule])) as Record<Name, is.Rule>;
}

export const AGENT_RULES: is.Rules<AgentOptions> = rulesOf(...ROWS.map(([name]) => name));
export const STEP_RULES: is.Rules<StepOptions> = rulesOf('name', 'timeoutMs', 'maxCorrections');
export const EXEC_RULES: is.Rules<ExecOptions> = { ...rulesOf('name', 'timeoutMs', 'env'), reject: is.flag };

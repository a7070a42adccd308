// From the options that a user wrote to what the host is told.
import { isAbsolute, join, resolve } from 'node:path';
import { ConfigError } from '../shared/errors.ts';
import type { AgentSpec, RunSpec } from '../shared/host.ts';
import { type AgentOptions, modelName, type Provider } from '../shared/options.ts';
import type { Json } from '../shared/steps.ts';
import { DEFAULT_STATE_DIR } from '../store/folders.ts';
import { currentSuite } from './suite.ts';
import { AGENT_RULES, LONGEST_TIMEOUT_MS, validate, validateValue } from '../options/rules.ts';

type Defaulted = 'provider' | 'timeoutMs' | 'maxCorrections' | 'progressIntervalMs' | 'approvals' | 'env' | 'replay';

/** Options that are merged, with absolute paths and defaults. */
export type Settings = AgentOptions & Required<Pick<AgentOptions, Defaulted>>;

const DEFAULTS = { progressIntervalMs: 15_000, approvals: 'deny', env: {}, replay: 'off' } as const;
const SCRIPT_DEFAULTS = { ...DEFAULTS, timeoutMs: 3_600_000, maxCorrections: Infinity } as const;
const SUITE_DEFAULTS = { ...DEFAULTS, timeoutMs: 600_000, maxCorrections: 2, display: false } as const;

/** The provider that these options name, directly or through a command. */
export function namedProvider({ provider, command }: AgentOptions): Provider | undefined {
  if (provider !== undefined || command === undefined) return provider;
  return [command].flat().join(' ') === 'claude' ? 'claude' : 'codex';
}

export function providerOf(options: AgentOptions): Provider {
  return namedProvider(options) ?? 'codex';
}

/**
 * Checks options, and makes their paths absolute. `base` gives the folder of the file that named them.
 * A script's `cwd`, `stateDir` and `command` often come from its arguments, so they start from the working folder.
 */
export function readOptions(options: unknown, base: () => string, path?: string): AgentOptions {
  validate<AgentOptions>(options, AGENT_RULES, path);
  const fromFile = (file: string): string => (isAbsolute(file) ? file : resolve(base(), file));
  const fromHere = currentSuite() || path !== undefined ? fromFile : (file: string): string => resolve(file);
  const read = { ...options };
  const { script, workspace, model, cwd, stateDir, command } = options;
  if (script !== undefined) read.script = fromFile(script);
  if (typeof workspace === 'string') read.workspace = fromFile(workspace);
  // No model's name ends like a module, and the provider may be named elsewhere.
  if (typeof model === 'string' && /\.[cm]?[jt]s$/.test(model)) read.model = fromFile(model);
  if (cwd !== undefined) read.cwd = fromHere(cwd);
  if (stateDir !== undefined) read.stateDir = fromHere(stateDir);
  if (command !== undefined) {
    const [program = '', ...args] = [command].flat();
    read.command = [/[/\\]/.test(program) ? fromHere(program) : program, ...args];
  }
  return read;
}

/** `over` on top of `under`. What only makes sense to the provider of `under` is dropped when `over` names another. */
export function mergeOptions(under: AgentOptions, over: AgentOptions): AgentOptions {
  const merged: Record<string, unknown> = { ...under };
  // A wrapper's name says nothing of its protocol, so in the plugin's options a command keeps an earlier provider.
  const provider = over.provider ?? under.provider ?? namedProvider(over);
  if (provider !== undefined && namedProvider(under) !== undefined && provider !== namedProvider(under)) {
    merged.command = merged.model = merged.extraArgs = merged.prices = merged.nativeSchema = undefined;
    // A plain model starts no process to give an environment to.
    if (provider === 'model') merged.env = undefined;
  }
  for (const [key, value] of Object.entries(over)) if (value !== undefined) merged[key] = value;
  if (under.env && over.env && provider !== 'model') merged.env = { ...under.env, ...over.env };
  if (over.workspace !== undefined && under.workspace !== undefined && !over.setup) merged.setup = undefined;
  return merged;
}

/** Lays options over those of the suite's cell, if there is one, and fills in the defaults. */
export function toSettings(options: AgentOptions, under: AgentOptions = currentSuite()?.defaults ?? {}): Settings {
  const provider = namedProvider(options) ?? providerOf(under);
  const merged = mergeOptions({ ...under, provider: providerOf(under) }, { ...options, provider });
  const settings = mergeOptions(currentSuite() ? SUITE_DEFAULTS : SCRIPT_DEFAULTS, merged) as Settings;
  const { ATF_REPLAY } = process.env;
  if (ATF_REPLAY) {
    validateValue('ATF_REPLAY', ATF_REPLAY, AGENT_RULES.replay);
    settings.replay = ATF_REPLAY as Settings['replay'];
  }
  return settings;
}

export function isScripted({ provider, script }: AgentOptions): boolean {
  return provider === 'scripted' || script !== undefined;
}

/** Under a suite, an agent that may edit never does so in the user's checkout. */
export function needsPrivateCopy({ cwd, workspace, approvals }: Settings): boolean {
  return currentSuite() !== undefined && cwd === undefined && workspace === undefined && approvals !== 'deny';
}

export function defaultStateDir(cwd: string = process.cwd()): string {
  return currentSuite()?.defaults.stateDir ?? join(cwd, DEFAULT_STATE_DIR);
}

export type RunPlan = Omit<RunSpec, 'inheritedEnv'>;

export function planRun(settings: Settings): RunPlan {
  const { runId, setup, env } = settings;
  const cwd = settings.cwd ?? currentSuite()?.root ?? process.cwd();
  const workspace = needsPrivateCopy(settings) ? { git: 'working-tree' } : settings.workspace;
  if (setup?.length && workspace === undefined)
    throw new ConfigError('The option "setup" needs a workspace to run in.');
  return {
    runId,
    stateDir: settings.stateDir ?? defaultStateDir(cwd),
    cwd,
    workspace,
    setup,
    fingerprint: { ...fingerprintOf(settings), cwd },
    agentEnvs: [env],
    timeoutMs: Math.min(settings.timeoutMs, LONGEST_TIMEOUT_MS),
  };
}

export function planAgent(settings: Settings): AgentSpec {
  const { provider, command, model, env, script, sessionId, approvals, cwd, workspace } = settings;
  const suite = currentSuite();
  const inCheckout = suite !== undefined && cwd === undefined && workspace === undefined && approvals === 'deny';
  return {
    provider,
    command: command === undefined ? undefined : [command].flat(),
    model,
    extraArgs: settings.extraArgs ?? [],
    env,
    access: inCheckout ? 'read-only' : approvals === 'auto' ? 'edit' : 'default',
    asksApproval: typeof approvals === 'function',
    asksQuestions: settings.answers !== undefined,
    instructionFiles: settings.instructionFiles ?? 'all',
    nativeSchema: settings.nativeSchema ?? false,
    script,
    sessionId,
    sessionKey: 'agent',
    // Saving costs the CLIs time, and a test's generated run is never continued.
    persist: !suite || settings.runId !== undefined || sessionId !== undefined,
    share: suite?.share ?? false,
  };
}

/** What must stay the same for a saved conversation to be continued. */
export function fingerprintOf(settings: Settings): Record<string, Json> {
  const { provider, command = provider, model, env, extraArgs = [], workflowVersion = 1, workspace, script } = settings;
  return {
    provider,
    command: [command].flat(),
    model: modelName(model) ?? null,
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null])),
    extraArgs,
    workflowVersion,
    workspace: workspace ?? null,
    script: script ?? null,
  };
}

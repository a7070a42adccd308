// From an agent's settings to what the host is told.
import { join } from 'node:path';
import { identityOf } from '../options/identity.ts';
import { LONGEST_TIMEOUT_MS } from '../options/rules.ts';
import { driverOptions, type Settings, workspaceOptions } from '../options/settings.ts';
import { ConfigError } from '../common/errors.ts';
import type { AgentSpec, RunSpec } from '../common/host.ts';
import { DEFAULT_STATE_DIR } from '../store/folders.ts';
import type { Runtime } from './runtime.ts';

export type RunPlan = Omit<RunSpec, 'inheritedEnv'>;

/** Such an agent is read-only or, if it may edit or has an overlay, gets a private copy of the checkout. */
function isKeptFromCheckout({ cwd, workspace }: Settings, runtime: Runtime): boolean {
  return runtime.protectsCheckout && cwd === undefined && workspace === undefined;
}

export function needsPrivateCopy(settings: Settings, runtime: Runtime): boolean {
  return isKeptFromCheckout(settings, runtime) && (settings.approvals !== 'deny' || settings.overlay !== undefined);
}

export function defaultStateDir(runtime: Runtime, cwd: string = runtime.root): string {
  return runtime.defaults.stateDir ?? join(cwd, DEFAULT_STATE_DIR);
}

export function planRun(settings: Settings, runtime: Runtime): RunPlan {
  const cwd = settings.cwd ?? runtime.root;
  const workspace = needsPrivateCopy(settings, runtime) ? { git: 'working-tree' } : settings.workspace;
  const options = workspaceOptions(settings);
  const orphan =
    workspace === undefined &&
    (['setup', 'overlay'] as const).find(name => Object.keys(options[name] ?? {}).length > 0);
  if (orphan) throw new ConfigError(`The option "${orphan}" needs a workspace to run in.`);
  const canContinue = runtime.keepsWork || settings.runId !== undefined;
  return {
    ...options,
    workspace,
    runId: settings.runId,
    isDurable: canContinue,
    keeps: settings.runId !== undefined ? 'all' : runtime.keepsWork ? 'changed' : undefined,
    stateDir: settings.stateDir ?? defaultStateDir(runtime, cwd),
    cwd,
    projectRoot: runtime.root,
    flows: runtime.flowFiles,
    isTest: runtime.protectsCheckout,
    isReadOnly: isKeptFromCheckout(settings, runtime),
    isolation: settings.isolation,
    fingerprint: { ...identityOf('checkpoint', settings), cwd },
    agentEnvs: [settings.env],
    timeoutMs: Math.min(settings.timeoutMs, LONGEST_TIMEOUT_MS),
  };
}

export function planAgent(settings: Settings, runtime: Runtime): AgentSpec {
  const { command, approvals, answers, runId, sessionId } = settings;
  const isReadOnly = isKeptFromCheckout(settings, runtime) && approvals === 'deny';
  return {
    ...driverOptions(settings),
    command: command === undefined ? undefined : [command].flat(),
    access: isReadOnly ? 'read-only' : approvals === 'auto' ? 'edit' : 'default',
    approvesAll: approvals === 'auto',
    asksApproval: typeof approvals === 'function',
    asksQuestions: answers !== undefined,
    sessionKey: 'agent',
    persist: runtime.savesConversations || runId !== undefined || sessionId !== undefined,
    share: runtime.share,
  };
}

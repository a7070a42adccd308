import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import { ancestorsOf } from '../../common/paths.ts';
import type { Config, Overrides, SandboxPolicy, ThreadResponse } from './protocol.ts';

// Codex saves a folder as trusted in the user's config.toml when a thread starts with that `cwd` and a writable
// sandbox, unless the folder has a trust level already. So a writable sandbox goes on the turn, not on the thread.

/** What a thread may do, and whom it asks. */
export interface AccessSettings {
  params: object;
  overrides: Overrides;
  /** The parameters of each turn, given what the thread started with. */
  turnParams(thread: ThreadResponse): object;
}

const READ_ONLY_PROFILE = 'agenttaskflow-read-only';

export function accessSettings(
  launch: Launch,
  config: Config,
  { passesCwd, hasRules }: { passesCwd: boolean; hasRules: boolean },
): AccessSettings {
  const trust = trustLevels(launch);
  const overrides: Overrides = trust ? { projects: trust } : {};
  const params = approvalParams(launch, config);

  if (launch.access === 'read-only') {
    // An allow-rule runs a command outside the sandbox, except under a profile that denies some read.
    // Such a profile costs Codex 30 ms a turn, so it is used only where there are rules.
    const filesystem = !hasRules || process.platform === 'win32' ? {} : { [`/.${READ_ONLY_PROFILE}`]: 'deny' };
    overrides[`permissions.${READ_ONLY_PROFILE}`] = { extends: ':read-only', filesystem };
    return { params: { ...params, permissions: READ_ONLY_PROFILE }, overrides, turnParams: () => ({}) };
  }

  if (launch.skipsOwnSandbox) {
    // Codex's own sandbox would cut its commands off the network, which Claude Code's are not.
    const sandboxPolicy = { type: 'externalSandbox', networkAccess: 'enabled' };
    return { params: { ...params, sandbox: 'read-only' }, overrides, turnParams: () => ({ sandboxPolicy }) };
  }

  const configured = configuredSandbox(config);
  if (passesCwd && !trust && (configured || config.default_permissions)) {
    const turnParams =
      launch.access === 'default' && config.default_permissions
        ? { permissions: config.default_permissions }
        : { sandboxPolicy: configured ?? workspaceWrite(config) };
    return { params: { ...params, sandbox: 'read-only' }, overrides, turnParams: () => turnParams };
  }

  const turnParams = ({ sandbox }: ThreadResponse): object => {
    if (launch.access === 'default') return {};
    const policy = !sandbox || sandbox.type === 'readOnly' ? workspaceWrite(config) : sandbox;
    if (policy.type !== 'workspaceWrite') return {};
    // Codex protects `.git`, which in a private workspace would only keep the agent from committing.
    const git = launch.inWorkspace ? [join(launch.cwd, '.git')] : [];
    return { sandboxPolicy: { ...policy, writableRoots: [...policy.writableRoots, ...git] } };
  };
  return { params, overrides, turnParams };
}

function approvalParams(launch: Launch, config: Config): object {
  if (launch.asksApproval && launch.access !== 'read-only')
    return { approvalPolicy: 'untrusted', approvalsReviewer: 'user' };
  return {
    // In an untrusted folder Codex would ask before every command.
    approvalPolicy: launch.instructionFiles === 'none' ? (config.approval_policy ?? 'on-request') : undefined,
    // With some logins a model would decide, and the flow's `approvals` would never be asked.
    approvalsReviewer: (launch.access !== 'read-only' && config.approvals_reviewer) || 'user',
  };
}

/** A project's own settings, hooks, rules and MCP servers load only where it is trusted. */
function trustLevels({ cwd, inWorkspace, instructionFiles }: Launch): object | undefined {
  if (instructionFiles !== 'none' && !inWorkspace) return undefined;
  const spellings = [cwd, realpathSync(cwd)];
  const [folders, level] =
    instructionFiles === 'none' ? [spellings.flatMap(ancestorsOf), 'untrusted'] : [spellings, 'trusted'];
  return Object.fromEntries(folders.map(folder => [folder, { trust_level: level }]));
}

function configuredSandbox(config: Config): SandboxPolicy | undefined {
  if (config.sandbox_mode === 'danger-full-access') return { type: 'dangerFullAccess' };
  return config.sandbox_mode === 'workspace-write' ? workspaceWrite(config) : undefined;
}

function workspaceWrite({ sandbox_workspace_write: settings }: Config): SandboxPolicy {
  return {
    type: 'workspaceWrite',
    writableRoots: settings?.writable_roots ?? [],
    networkAccess: settings?.network_access ?? false,
    excludeTmpdirEnvVar: settings?.exclude_tmpdir_env_var ?? false,
    excludeSlashTmp: settings?.exclude_slash_tmp ?? false,
  };
}

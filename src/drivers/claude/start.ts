import { dirname } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import type { Environment, InstructionFiles } from '../../common/options.ts';
import type { EvidenceGap } from '../../common/steps.ts';
import { childEnv } from '../../process/index.ts';
import { checkExtraArgs, takeOption } from './extra-args.ts';
import {
  merge,
  parseSettingsOption,
  settingsFor,
  shadowedSkills,
  withoutSecrets,
  workspaceServers,
} from './settings.ts';

/** How to start Claude Code for a launch. */
export interface Start {
  argv: string[];
  env: Environment;
  /** Whose settings it will read. */
  settingSources: string[];
  /** The MCP servers that the workspace names. */
  servers: string[];
  gaps: EvidenceGap[];
  warning?: string;
}

const PROTOCOL = [
  '--print',
  '--verbose',
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--include-partial-messages',
  '--include-hook-events',
  // Without it, Claude Code denies in silence and the turn still succeeds.
  '--permission-prompt-tool=stdio',
];

const INSTRUCTION_FLAGS: Record<InstructionFiles, string[]> = {
  all: [],
  project: ['--setting-sources=project'],
  none: ['--setting-sources=user', '--disable-slash-commands'],
};

export async function planStart(launch: Launch): Promise<Start> {
  // Claude Code prefers the user's skill to the project's, and can't turn off one without the other.
  const shadowed = await shadowedSkills(launch, { ...launch.inheritedEnv, ...launch.env });
  if (shadowed.length > 0) {
    const warning =
      `Your own skill "${shadowed[0]}" would replace the workspace's, so this agent runs without your own skills, ` +
      "hooks and CLAUDE.md, as under instructionFiles: 'project'.";
    return { ...(await planStart({ ...launch, instructionFiles: 'project' })), warning };
  }

  const { model, sessionId } = launch;
  if (typeof model === 'object') {
    throw new ConfigError("Claude Code takes a model's name as model. For a model object, use provider: 'model'.");
  }
  checkExtraArgs(launch);

  const args = [...PROTOCOL, ...permissionFlags(launch), ...INSTRUCTION_FLAGS[launch.instructionFiles]];
  if (model !== undefined) args.push(`--model=${model}`);
  if (sessionId !== undefined) args.push(`--resume=${sessionId}`);
  if (!launch.persist) args.push('--no-session-persistence');

  let env = childEnv(launch.inheritedEnv, {
    ...(launch.inWorkspace && { GIT_CEILING_DIRECTORIES: dirname(launch.cwd) }),
    // A model saves memories unasked, and each would be an edit that fails the step.
    ...(launch.access === 'read-only' && { CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1' }),
    // A wake-up would start a turn that belongs to no step, and its lock file would be one of the step's changes.
    ...((launch.inWorkspace || launch.access === 'read-only') && { CLAUDE_CODE_DISABLE_CRON: '1' }),
    ...launch.env,
  });

  const ours = await settingsFor(launch, env);
  if (Object.keys(ours).length === 0) {
    args.push(...launch.extraArgs);
  } else {
    // Only the last --settings counts, so the user's and ours become one.
    const { value, rest } = takeOption(launch.extraArgs, '--settings');
    const theirs = value === undefined ? {} : await parseSettingsOption(value, launch.cwd);
    const { variables, settings } = withoutSecrets(merge(ours, theirs));
    env = { ...env, ...variables };
    args.push(`--settings=${JSON.stringify(settings)}`, ...rest);
  }

  // It means --bare, which turns off the hook that guards the tools.
  if (launch.access === 'read-only' || launch.asksApproval) delete env.CLAUDE_CODE_SIMPLE;

  const sources = takeOption(args, '--setting-sources').value ?? 'user,project,local';
  const servers = await workspaceServers(launch);
  return {
    servers: servers instanceof Error ? [] : servers,
    gaps:
      servers instanceof Error
        ? [{ of: 'tools', reason: `No MCP server of .mcp.json started: ${servers.message}` }]
        : [],
    argv: [...(launch.command ?? ['claude']), ...args],
    env,
    settingSources: sources.split(',').filter(Boolean),
  };
}

function permissionFlags({ access, asksApproval }: Launch): string[] {
  if (access === 'edit') return ['--permission-mode=acceptEdits'];
  return access === 'read-only' || asksApproval ? ['--permission-mode=default'] : [];
}

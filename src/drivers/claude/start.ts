import { dirname } from 'node:path';
import type { Launch } from '../../shared/driver.ts';
import { ConfigError } from '../../shared/errors.ts';
import type { Environment, InstructionFiles } from '../../shared/options.ts';
import { childEnv } from '../../process/index.ts';
import { checkExtraArgs, takeOption } from './extra-args.ts';
import { merge, parseSettingsOption, settingsFor, withoutSecrets } from './settings.ts';

/** How to start Claude Code for a launch. */
export interface Start {
  argv: string[];
  env: Environment;
  /** Whose settings it will read. */
  settingSources: string[];
}

const PROTOCOL = [
  '--print',
  '--verbose',
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--include-partial-messages',
  // Without it, Claude Code denies in silence and the turn still succeeds.
  '--permission-prompt-tool=stdio',
];

const INSTRUCTION_FLAGS: Record<InstructionFiles, string[]> = {
  all: [],
  project: ['--setting-sources=project'],
  none: ['--setting-sources=user', '--disable-slash-commands'],
};

export async function planStart(launch: Launch): Promise<Start> {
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
  return {
    argv: [...(launch.command ?? ['claude']), ...args],
    env,
    settingSources: sources.split(',').filter(Boolean),
  };
}

function permissionFlags({ access, asksApproval }: Launch): string[] {
  if (access === 'edit') return ['--permission-mode=acceptEdits'];
  return access === 'read-only' || asksApproval ? ['--permission-mode=default'] : [];
}

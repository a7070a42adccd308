import type { Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';

interface Refusal {
  flags: string;
  why: string;
  when?: (launch: Launch) => boolean;
}

const REFUSALS: Refusal[] = [
  {
    flags:
      '-- -p --print --input-format --output-format --include-partial-messages --replay-user-messages ' +
      '--permission-prompt-tool --permission-prompts -h --help -v --version',
    why: 'the library manages the protocol',
  },
  { flags: '--json-schema', why: 'each step has its own schema. Use step.data' },
  {
    flags: '-c --continue -r --resume --fork-session --session-id --from-pr --teleport --no-session-persistence',
    why: 'the library manages the conversation. Use the option runId or sessionId',
  },
  {
    flags: '--bg --background --cloud --desktop --environment --remote-control --tmux -w --worktree',
    why: 'it moves the conversation out of this process or folder. For a private folder, use the option workspace',
  },
  { flags: '--model', why: 'the option model is set too', when: launch => launch.model !== undefined },
  {
    flags: '--dangerously-skip-permissions --permission-mode --bare',
    why: 'it would undo the checks on an agent that is read-only, or whose approvals a function decides',
    when: launch => launch.access === 'read-only' || launch.asksApproval,
  },
  {
    flags: '--setting-sources',
    why: 'the option instructionFiles is set too',
    when: launch => launch.instructionFiles !== 'all',
  },
  {
    flags: '--append-system-prompt --append-system-prompt-file',
    why: 'the persona is passed that way. Add the text to the persona',
    when: launch => launch.persona !== undefined,
  },
];

export function checkExtraArgs(launch: Launch): void {
  for (const arg of launch.extraArgs) {
    const [flag = ''] = /^-\w|^--[\w-]*(?==|$)/.exec(arg) ?? [];
    const refusal = REFUSALS.find(({ flags, when }) => flags.split(' ').includes(flag) && (when?.(launch) ?? true));
    if (refusal) throw new ConfigError(`extraArgs can't pass ${flag} to Claude Code: ${refusal.why}.`);
  }
}

/** Takes a flag out of `args`, and gives its last value, which is the one that Claude Code would use. */
export function takeOption(args: readonly string[], flag: string): { value: string | undefined; rest: string[] } {
  let value: string | undefined;
  const rest: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const arg = args[index]!;
    if (arg === flag) value = args[++index];
    else if (arg.startsWith(`${flag}=`)) value = arg.slice(flag.length + 1);
    else rest.push(arg);
  }
  return { value, rest };
}

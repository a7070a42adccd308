import type { Launch } from '../../common/driver.ts';

/** Where a known agent departs from the protocol in a way that no message shows. */
export interface Habits {
  /** What the tokens in a prompt's response cover, if not that turn. */
  usage?: 'session' | 'last request';
  /** Its own notices and errors come as pieces of the answer, each beginning with `Info: ` or `Error: `. */
  noticesInAnswer?: boolean;
  /** Finds the name of a tool that gives none, in a call's first update. */
  toolName?(call: { toolCallId: string; title?: string | null }): string | null | undefined;
  /** It asks about every command only because `askingVariables` tells it to. */
  asksForOurSake?: boolean;
  /** Why its commands are never known to be complete. */
  hidesCommands?: string;
}

const HABITS: [name: RegExp, Habits][] = [
  [/copilot/i, { usage: 'session', noticesInAnswer: true }],
  [/opencode/i, { usage: 'last request', asksForOurSake: true, toolName: ({ title }) => title }],
  [/gemini/i, { toolName: ({ toolCallId }) => /^(\w+?)__/.exec(toolCallId)?.[1] }],
  [
    /codex/i,
    { hidesCommands: 'codex-acp leaves out a command that its sandbox blocks, and rewords one that only reads' },
  ],
];

/** `agent` is the name that it gives in the handshake. */
export function habitsOf(agent = ''): Habits {
  return HABITS.find(([name]) => name.test(agent))?.[1] ?? {};
}

/** OpenCode asks about nothing unless it is told to. This is set before an agent has said which one it is. */
export function askingVariables({ access, asksApproval }: Launch): Record<string, string> {
  if (access === 'edit' && !asksApproval) return {};
  const ask = { '*': 'ask' };
  return {
    OPENCODE_PERMISSION: JSON.stringify({ bash: ask, webfetch: 'ask', ...(access !== 'edit' && { edit: ask }) }),
  };
}

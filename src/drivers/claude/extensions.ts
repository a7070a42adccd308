// What Claude Code says about the skills, hooks and MCP servers around it.
import { tryParseJson } from '../../common/json.ts';
import type { EvidenceGap, HookRun } from '../../common/steps.ts';
import { mcpGap } from '../gaps.ts';
import type { HookResponse, Init, SettingsError } from './protocol.ts';

/** The MCP servers that a turn has to do without. `expected` are those of the workspace. */
export function mcpGaps({ mcp_servers: servers = [] }: Init, expected: string[]): EvidenceGap[] {
  // An account lists connectors that its user never set up.
  const down = servers.filter(({ status = 'connected', source }) => status !== 'connected' && source !== 'claudeai');
  const skipped = expected.filter(name => !servers.some(server => server.name === name));
  return [
    ...down.map(({ name, status }) => mcpGap(name, `Claude Code gives its status as "${status}".`)),
    ...skipped.map(name => mcpGap(name, 'Claude Code skipped its entry in .mcp.json, which is invalid or turned off.')),
  ];
}

/** Claude Code skips a settings file that has an error, without a word. */
export function settingsGaps(errors: SettingsError[] = []): EvidenceGap[] {
  return errors.map(({ file, path, message }) => ({
    of: 'hooks',
    reason: `Claude Code did not load all of its settings: ${[file, path, message].filter(Boolean).join(': ')}`,
  }));
}

export function toHookRun({
  hook_event: event,
  exit_code: exitCode,
  outcome,
  stdout = '',
  stderr = '',
}: HookResponse): HookRun {
  // A hook may print plain text, which decides nothing.
  const said = { ...(tryParseJson(stdout) as HookOutput) };
  const { permissionDecision, permissionDecisionReason, decision } = said.hookSpecificOutput ?? {};
  const blocks =
    exitCode === 2 || said.continue === false || [said.decision, permissionDecision, decision?.behavior].some(isNo);
  const message = (permissionDecisionReason ?? decision?.message ?? said.reason ?? said.stopReason ?? stderr)
    .toString()
    .trim();
  return {
    event,
    decision: blocks ? 'block' : outcome === 'success' ? 'allow' : 'failed',
    ...(message && { message }),
  };
}

interface HookOutput {
  continue?: boolean;
  stopReason?: string;
  decision?: string;
  reason?: string;
  hookSpecificOutput?: {
    permissionDecision?: string;
    permissionDecisionReason?: string;
    decision?: { behavior?: string; message?: string };
  };
}

function isNo(decision: string | undefined): boolean {
  return decision === 'block' || decision === 'deny';
}

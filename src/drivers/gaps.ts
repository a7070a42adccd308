// What both CLIs' drivers say about evidence that is missing.
import type { DriverEvent } from '../common/events.ts';
import type { EvidenceGap } from '../common/steps.ts';
import { plainLine } from '../common/text/plain.ts';

export const SUB_AGENT_GAPS = callGaps('A sub-agent was still at work when the step ended.');

/** Any call may be missing, commands included. */
export function callGaps(reason: string): EvidenceGap[] {
  return (['commands', 'tools'] as const).map(of => ({ of, reason }));
}

export function mcpGap(server: string, problem: string): EvidenceGap {
  return { of: 'tools', name: server, reason: `The MCP server "${server}" did not start: ${problem}` };
}

export function stillRunningWarning(command: string): DriverEvent {
  return { type: 'warning', message: `The agent answered while this command was still running: ${plainLine(command)}` };
}

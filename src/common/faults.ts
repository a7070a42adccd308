/** Faults that come from what the model was asked or said. They count against the agent; the others are outages. */
const AGENT_FAULTS = ['context-window', 'output-limit', 'refusal'] as const;

export const PROVIDER_FAULTS = ['login', 'quota', 'rate-limit', 'unreachable', 'other', ...AGENT_FAULTS] as const;

export function isAgentFault(fault: string | undefined): boolean {
  return AGENT_FAULTS.some(each => each === fault);
}

/** How Node and other programs say that a disk is full. */
export const NO_SPACE = /\b(ENOSPC|EDQUOT)\b|no space left on device|disk quota exceeded/i;

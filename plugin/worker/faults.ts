// What an error means for a trial. It is read from fields, since Vitest has serialised the error by now.
import { isAgentFault, NO_SPACE } from '../../src/common/faults.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import type { TestError } from '../protocol.ts';
import { isMissingSnapshot } from '../vitest-internals/tasks.ts';

interface Fault extends TestError {
  fault?: string;
  missing?: boolean;
  scope?: string;
  afterAddedTrials?: boolean;
  blame?: string;
  notInstalled?: boolean;
  code?: unknown;
  expected?: unknown;
  cause?: unknown;
}

const MAX_CAUSES = 10;

const MACHINE_CODES = /\b(EIO|EMFILE|ENFILE|ENOMEM)\b/;

/** The fault isn't the agent's, so the trial says nothing about it. */
export function isOutage(error: Fault): boolean {
  return causes(error).some(each => {
    if (isMachineFault(each) || each.afterAddedTrials) return true;
    const { name, fault, blame } = each;
    if (name === 'ProviderError') return !isAgentFault(fault);
    return name === 'AgentProcessError' || name === 'ProtocolError' || (name === 'WorkspaceError' && blame !== 'agent');
  });
}

/** A `script` can play this outage, for its flow to handle. */
export function isPlayable(error: Fault): boolean {
  return !causes(error).some(each => each.missing || isMachineFault(each));
}

/** The messages of other errors can quote an agent, so only their codes count. */
function isMachineFault({ name, message, blame, code }: Fault): boolean {
  // The agent chooses the paths that a message quotes.
  const cause = name === 'WorkspaceError' || name === 'StateError' ? message.replace(/'\/.*'/g, '') : String(code);
  return blame === 'machine' || NO_SPACE.test(cause) || MACHINE_CODES.test(cause);
}

/** The step was refused, because an earlier failure had closed its agent. */
export function isAfterClose(error: Fault): boolean {
  return causes(error).some(({ name, cause }) => name === 'StateError' && cause !== undefined);
}

/** Every other flow that starts its agent in the same way would fail in the same way. */
export function stopsSameLogin(error: Fault): boolean {
  return causes(error).some(
    ({ name, fault, missing }) =>
      (name === 'ProviderError' && fault === 'login') || (name === 'AgentProcessError' && missing),
  );
}

/** Catching it doesn't make the flow pass. */
export function isUncatchable(error: Fault): boolean {
  return causes(error).some(({ name, scope }) => name === 'ReplayError' || (name === 'BudgetError' && scope === 'run'));
}

/** The mistake is in the test, so it is red whatever `pass` or a baseline would allow. */
export function isFatal(error: Fault): boolean {
  const isMistake = ({ name, notInstalled }: Fault): boolean =>
    name === 'ConfigError' || name === 'ReferenceError' || notInstalled === true;
  if (causes(error).some(each => each.afterAddedTrials)) return false;
  return isUncatchable(error) || causes(error).some(each => isMistake(each) || isMissingSnapshot(each));
}

/** Where no trial of a flow got further than this, its agent was never asked, and it is the flow that is broken. */
export function failedBeforeAnyStep({ outcome, steps }: TrialRecord): boolean {
  return outcome === 'failed' && steps.length === 0;
}

/** The error, and those that it wraps. */
export function causes(error: unknown): Fault[] {
  const chain: Fault[] = [];
  for (let next = error; typeof next === 'object' && next && chain.length < MAX_CAUSES; next = (next as Fault).cause) {
    chain.push(next as Fault);
  }
  return chain;
}

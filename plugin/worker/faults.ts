// What an error means for a trial. It is read from fields, since Vitest has serialised the error by now.
import { isAgentFault } from '../../src/shared/faults.ts';
import type { TestError } from '../protocol.ts';

interface Fault extends TestError {
  fault?: string;
  missing?: boolean;
  scope?: string;
  cause?: unknown;
}

const MAX_CAUSES = 10;

/** The fault isn't the agent's, so the trial says nothing about it. */
export function isOutage(error: Fault): boolean {
  return causes(error).some(({ name, fault }) =>
    name === 'ProviderError'
      ? !isAgentFault(fault)
      : name === 'AgentProcessError' || name === 'ProtocolError' || name === 'WorkspaceError',
  );
}

/** The step was refused, because an earlier failure had closed its agent. */
export function isAfterClose(error: Fault): boolean {
  return causes(error).some(({ name, cause }) => name === 'StateError' && cause !== undefined);
}

/** Every other flow that starts its agent in the same way would fail in the same way. */
export function endsCell(error: Fault): boolean {
  return causes(error).some(
    ({ name, fault, missing }) =>
      (name === 'ProviderError' && fault === 'login') || (name === 'AgentProcessError' && missing),
  );
}

/** Catching it doesn't make the flow pass. */
export function isUncatchable(error: Fault): boolean {
  return causes(error).some(({ name, scope }) => name === 'ReplayError' || (name === 'BudgetError' && scope === 'run'));
}

/** No bad luck explains it. */
export function isFatal(error: Fault): boolean {
  return isUncatchable(error) || causes(error).some(({ name }) => name === 'ConfigError');
}

/** The error, and those that it wraps. */
export function causes(error: unknown): Fault[] {
  const chain: Fault[] = [];
  for (let next = error; typeof next === 'object' && next && chain.length < MAX_CAUSES; next = (next as Fault).cause) {
    chain.push(next as Fault);
  }
  return chain;
}

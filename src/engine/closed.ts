import { StateError } from '../common/errors.ts';

export function agentClosedError(): StateError {
  return new StateError('The agent is closed. Open a new one for further steps.');
}

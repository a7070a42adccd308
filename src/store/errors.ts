import { errorCode } from '../shared/error-data.ts';
import { StateError } from '../shared/errors.ts';

export function isMissing(error: unknown): boolean {
  return errorCode(error) === 'ENOENT';
}

export function unwritable(dir: string, reason: string): StateError {
  return new StateError(
    `Cannot write to ${dir}: ${reason}. What was saved earlier is intact. ` +
      'Check that the disk has space and the folder is writable, or set stateDir to another folder.',
  );
}

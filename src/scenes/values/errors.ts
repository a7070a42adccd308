import { AgentTaskFlowError } from '../../common/errors.ts';

export type SceneErrorCode = 'wiring' | 'value' | 'window-closed' | 'conflict' | 'frame' | 'limit';

/** A scene broke one of its own rules. `code` says which. */
export class SceneError extends AgentTaskFlowError {
  override name = 'SceneError';
  readonly code: SceneErrorCode;

  constructor(code: SceneErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function bulletList(lines: readonly string[]): string {
  return lines.map(line => `\n  - ${line}`).join('');
}

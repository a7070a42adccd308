import * as errors from './errors.ts';

/** An error as plain data. Structured cloning would drop its class and its fields. */
export interface ErrorData {
  name: string;
  message: string;
  fields: Record<string, unknown>;
  cause?: ErrorData;
}

const CLASSES = new Map(Object.entries(errors));

export function toErrorData(thrown: unknown): ErrorData {
  if (!(thrown instanceof Error)) return { name: 'Error', message: String(thrown), fields: {} };
  const { name, message, cause } = thrown;
  const isOurs = thrown instanceof errors.AgentTaskFlowError;
  const fields = isOurs ? Object.fromEntries(Object.entries(thrown)) : {};
  return { name, message, fields, ...(isOurs && cause instanceof Error && { cause: toErrorData(cause) }) };
}

export function fromErrorData({ name, message, fields, cause }: ErrorData): errors.AgentTaskFlowError {
  const ErrorClass = CLASSES.get(name) ?? errors.AgentTaskFlowError;
  const error: errors.AgentTaskFlowError = new ErrorClass(message);
  if (cause) Object.defineProperty(error, 'cause', { value: fromErrorData(cause), configurable: true, writable: true });
  return Object.assign(error, fields);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** What `read` gives, or `undefined` if it throws. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

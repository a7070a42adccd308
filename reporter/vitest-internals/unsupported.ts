import { ConfigError } from '../../src/common/errors.ts';

const TESTED_VERSIONS = '4.1.12 and 5.1.2';

export function unsupportedVitest(missing: readonly string[]): ConfigError {
  return new ConfigError(
    `This version of Vitest lacks ${missing.map(name => `"${name}"`).join(', ')}, which agenttaskflow relies on. ` +
      `It is tested with Vitest ${TESTED_VERSIONS}. Install one of those, or upgrade agenttaskflow.`,
  );
}

/** Gives `object` as one that has these private fields, or throws. For names that Vitest's code also uses otherwise. */
export function withFields<T>(object: unknown, ...names: (keyof T & string)[]): T {
  const missing = names.filter(name => (object as Partial<T> | undefined)?.[name] === undefined);
  if (missing.length > 0) throw unsupportedVitest(missing);
  return object as T;
}

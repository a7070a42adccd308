import { ConfigError } from '../common/errors.ts';

/** The oldest version of each CLI on which the evidence, the approvals and the usage are right. */
export const OLDEST_VERSIONS = {
  '@openai/codex': '0.172.0',
  '@anthropic-ai/claude-code': '2.1.310',
};

type CliPackage = keyof typeof OLDEST_VERSIONS;

/** A build from source is 0.0.0, and gets the benefit of the doubt. */
export function isTooOld(cli: CliPackage, version: string | undefined): boolean {
  if (version === undefined || version.startsWith('0.0.0')) return false;
  return compareVersions(version, OLDEST_VERSIONS[cli]) < 0;
}

/** Not by `localeCompare`, whose first call takes 5 ms. */
export function compareVersions(a: string, b: string): number {
  const [first, second] = [a, b].map(version => version.replace(/\d+/g, digits => digits.padStart(12, '0')));
  return first === second ? 0 : first! < second! ? -1 : 1;
}

export function tooOldError(cli: CliPackage, what: string): ConfigError {
  return new ConfigError(
    `${what} is too old: agenttaskflow could miss what the agent does. ` +
      `It needs version ${OLDEST_VERSIONS[cli]} or later: npm install -g ${cli}@latest`,
  );
}

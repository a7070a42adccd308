// Fields of the resolved configuration that Vitest doesn't document.
import type { PoolRunnerInitializer, TestProject, Vitest } from 'vitest/node';

/** Vitest 4 hides the command line from the `config` hook, and keeps it on the resolved configuration instead. */
export function legacyCliOptions(config: object): { project?: string | string[] } | undefined {
  return (config as { _vitest?: { project?: string | string[] } })._vitest;
}

/** The globs of `--exclude`. */
export function excludedByCli({ config }: Vitest): string[] {
  return (config as { cliExclude?: string[] }).cliExclude ?? [];
}

/** Sets the project's pool so that `--pool` can't replace it. */
export function pinPool({ config }: TestProject, poolRunner: PoolRunnerInitializer): void {
  Object.assign(config, { pool: poolRunner.name, poolRunner });
}

/** Vitest 5 takes each of our workers for a new thread, and would advise turning off isolation, which is off. */
export function silenceIsolationAdvice({ config }: Vitest): void {
  const { diagnostics } = config.experimental as { diagnostics?: { isolate: boolean } };
  if (diagnostics && config.project.length > 0) diagnostics.isolate = false;
}

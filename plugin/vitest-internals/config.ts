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

/** Has Node load the files of `folder`, even where `server.deps.inline` or `ssr.noExternal` names everything. */
export function keepExternal(project: TestProject, folder: string): void {
  const { _resolver: resolver } = project as { _resolver?: { shouldExternalize?(id: string): Promise<unknown> } };
  // A run of flows then names what is missing, and the user's other tests still run.
  if (!resolver?.shouldExternalize) return;
  const asConfigured = resolver.shouldExternalize.bind(resolver);
  const prefix = `${folder.replaceAll('\\', '/')}/`;
  resolver.shouldExternalize = async id => (id.startsWith(prefix) ? id : asConfigured(id));
}

/** Vitest 5 takes each of our workers for a new thread, and would advise turning off isolation, which is off. */
export function silenceIsolationAdvice({ config }: Vitest): void {
  const { diagnostics } = config.experimental as { diagnostics?: { isolate: boolean } };
  if (diagnostics && config.project.length > 0) diagnostics.isolate = false;
}

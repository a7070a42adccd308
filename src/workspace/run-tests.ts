import { readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Box } from '../isolation/box.ts';
import { ConfigError } from '../common/errors.ts';
import { destinationOf } from '../common/files.ts';
import type { VerifyOptions } from '../common/options.ts';
import { pathWithin } from '../common/paths.ts';
import type { ExecResult } from '../common/steps.ts';
import { type ExecSpec, execProgram } from './exec.ts';
import { type TestCase, readJUnit } from './junit.ts';
import { makeRoom } from './lay-over.ts';
import type { Workspace } from './workspace.ts';

const MAX_REPORT_MEGABYTES = 200;

export interface TestRun extends ExecResult {
  cases: TestCase[];
  /** Why there is no report to read, worded to follow the command. */
  noReport?: string;
}

type TestSpec = Omit<ExecSpec, 'cwd' | 'launcher'> & Pick<VerifyOptions, 'hidden' | 'junit'>;

/** Runs a test command in a private copy of a workspace, in a box of its own on the network of the workspace's `box`. */
export async function runTestsInCopy(
  workspace: Workspace,
  box: Box,
  { hidden = {}, junit, ...spec }: TestSpec,
): Promise<TestRun> {
  const { isolation } = box.launcher;
  const isMountedInPlace = isolation === 'container' || (isolation === 'sandbox' && process.platform === 'linux');
  const copy = await workspace.privateCopy(hidden, { isMountedInPlace, signal: spec.signal });
  try {
    return await withReport(copy, workspace.root, junit, async () => {
      const own = await box.forCopy(copy.root);
      const running = execProgram({ ...spec, launcher: own.launcher, cwd: workspace.dir });
      const { exitCode, stdout, stderr } = await running.finally(() => own.close());
      // The copy's own path would mean nothing to an agent that is shown the output, and would differ in a replay.
      const asInWorkspace = (text: string): string => text.replaceAll(copy.root, () => workspace.root);
      return { exitCode, stdout: asInWorkspace(stdout), stderr: asInWorkspace(stderr) };
    });
  } finally {
    await copy.remove();
  }
}

async function withReport(
  { root, dir }: { root: string; dir: string },
  original: string,
  junit: string | undefined,
  run: () => Promise<ExecResult>,
): Promise<TestRun> {
  if (junit === undefined) return { ...(await run()), cases: [] };
  const path = pathWithin(root, resolve(dir, junit));
  if (!path) throw new ConfigError(`junit: "${junit}" is no file in the workspace. Give a path relative to step.cwd.`);
  // Removes an older report, which the agent may have written.
  const place = makeRoom(root, path);
  const result = await run();

  const without = (noReport: string): TestRun => ({ ...result, cases: [], noReport });
  const file = fileWithin(root, place);
  if (file === undefined) return without(`wrote no ${junit}`);
  if (statSync(file).size > MAX_REPORT_MEGABYTES * 2 ** 20) {
    return without(`wrote over ${MAX_REPORT_MEGABYTES} MB to ${junit}`);
  }
  function sourceOf(name: string): string | undefined {
    // In a box, an absolute path names the workspace and not its copy.
    const source = fileWithin(root, resolve(root, pathWithin(original, resolve(dir, name)) ?? resolve(dir, name)));
    if (source !== undefined) return readFileSync(source, 'utf8');
    return name.startsWith('/') || destinationOf(resolve(dir, name)) !== undefined ? '' : undefined;
  }
  try {
    // Node 22 names a file by its absolute path, which no flow could give in `tests`.
    const xml = (await readFile(file, 'utf8')).replaceAll(original, () => root).replaceAll(`${dir}/`, '');
    return { ...result, cases: readJUnit(xml, sourceOf) };
  } catch (error) {
    return without(`wrote a ${junit} that is no XML: ${(error as Error).message.split('\n', 1)[0]}`);
  }
}

/** Where `path` leads, if that is a regular file below `root`. */
function fileWithin(root: string, path: string): string | undefined {
  const file = destinationOf(path);
  return file !== undefined && pathWithin(root, file) && statSync(file).isFile() ? file : undefined;
}

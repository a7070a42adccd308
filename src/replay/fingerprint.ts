// What must be the same before a conversation's first step for its recording to fit.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { unlessGone } from '../common/files.ts';
import type { AgentSpec } from '../common/host.ts';
import { pathWithin, relativePath } from '../common/paths.ts';
import type { RecordingContext } from './context.ts';
import type { Fingerprint, Hashes } from './format.ts';
import { digest, fold, sorted } from './hashes.ts';
import { isInstructionFile } from './inputs.ts';
import { ignoredAmong } from './list-files.ts';
import { digestPath, projectPathsIn } from './named-files.ts';
import { modelVariables, withoutUnset } from './options.ts';
import { IGNORED, LINK } from './working-tree.ts';

/** Call it once, before the flow has done anything. */
export async function takeFingerprint(context: RecordingContext, agent: AgentSpec): Promise<Fingerprint> {
  const { run, spec } = context;
  const { runId, setup, ignoreChanges, fingerprint, inheritedEnv } = run.spec;
  if (runId !== undefined || agent.sessionId !== undefined) {
    throw new Error('"runId" and "sessionId" continue a conversation whose earlier turns no recording holds');
  }
  const { files, ignored, links } = byKind((await context.start()) ?? (await startingContent(context)));
  const options = withoutUnset({
    ...context.optionsOf(agent),
    cwd: context.portable.store(run.cwd),
    setup: setup?.length ? context.store([...setup]) : undefined,
    ignoreChanges: ignoreChanges && [...ignoreChanges],
    workflowVersion: fingerprint.workflowVersion as string | number,
    trials: spec.trials?.planned,
    stopEarly: spec.trials?.stopEarly || undefined,
  });
  const local = { ...ignored, ...modelVariables(agent, inheritedEnv) };
  return { options, files, tools: { ...links, ...(await digestTools(context, agent)) }, local };
}

/** Git for Windows changes line endings unasked, and a list of changed files doesn't show that. */
export function adviseOnLineEndings({ run }: RecordingContext, recorded: Hashes, now: Hashes): string[] {
  const hasNewCrlf = (path: string): boolean =>
    path in recorded &&
    recorded[path] !== now[path] &&
    !path.endsWith('/') &&
    unlessGone(() => readFileSync(join(run.workspace!.root, path)).includes('\r\n')) === true;
  const path = run.workspace && Object.keys(now).find(hasNewCrlf);
  return path ? [`${path} has CRLF line endings. If git made them, give such files "-text" in .gitattributes.`] : [];
}

type Kinds = Record<'files' | 'ignored' | 'links', Hashes>;

/** The flows of a file mostly start from the very same hashes, and a large project has many. */
const splits = new WeakMap<Hashes, Kinds>();

function byKind(hashes: Hashes): Kinds {
  if (!splits.has(hashes)) {
    const groups = Object.groupBy(Object.entries(hashes), ([, hash]) =>
      hash.startsWith(IGNORED) ? 'ignored' : hash.startsWith(LINK) ? 'links' : 'files',
    );
    const of = (kind: keyof Kinds): Hashes => Object.fromEntries(groups[kind] ?? []);
    splits.set(hashes, { files: fold(of('files')), ignored: of('ignored'), links: fold(of('links')) });
  }
  return splits.get(hashes)!;
}

async function startingContent(context: RecordingContext): Promise<Hashes> {
  const { run, spec, inputs } = context;
  const { workspace: source = '', overlay = {}, cwd, inheritedEnv } = run.spec;
  const hashes = context.withoutCaches(await run.workspace!.fingerprint());
  const copy = run.workspace!.root;
  const { dir, git } = (typeof source === 'string' ? { dir: source } : source) as { dir?: string; git?: string };
  // The folder of which the workspace is a copy.
  const top = git === undefined ? dir : resolve(cwd, relativePath(run.cwd, copy));

  const targets = Object.keys(overlay).map(target => resolve(run.cwd, target));
  const isOverlaid = (path: string): boolean =>
    targets.some(target => pathWithin(target, join(copy, path)) !== undefined);
  let { true: overlaid = [], false: copied = [] } = Object.groupBy(Object.keys(hashes), path => `${isOverlaid(path)}`);
  // In a fixture that isn't the project itself, a flow file or a snapshot is something for the agent to work on.
  if (top && (git !== undefined || pathWithin(top, spec.file) !== undefined)) {
    const originals = copied.map(path => join(top, path));
    const read = (path: string): string =>
      unlessGone(() => readFileSync(join(copy, relativePath(top, path)), 'utf8')) ?? '';
    const chosen =
      git === 'working-tree' ? inputs.choose(originals, read) : originals.filter(path => !inputs.isOfTests(path));
    if (git === 'working-tree') context.unmatchedInputs = inputs.unmatched(chosen);
    copied = chosen.map(path => relativePath(top, path));
  }
  const ignored = top ? await ignoredAmong(copied.filter(isInstructionFile), top, inheritedEnv) : [];
  return sorted(
    [...copied, ...overlaid].map(path => [path, (ignored.includes(path) ? IGNORED : '') + digest(hashes[path]!)]),
  );
}

/** What the agent is given to work with: its box, and the project's files that `setup` or its `PATH` names. */
async function digestTools(context: RecordingContext, { env }: AgentSpec): Promise<Hashes> {
  const { root, file } = context.spec;
  const { setup = [], isolation, cwd } = context.run.spec;
  // What the PATH inherits is this machine's.
  const added = env.PATH?.replace(context.run.spec.inheritedEnv.PATH ?? '', '') ?? '';
  const hashes: [string, string][] = [];
  if (typeof isolation === 'object') {
    // Either engine runs the same image.
    const { engine: _, dockerfile, ...box } = isolation;
    const stored = context.portable
      .with({ home: homedir() })
      .store({ ...box, dockerfile: dockerfile && digestPath(dockerfile) });
    hashes.push([
      'the option "isolation"',
      digest(JSON.stringify(Object.entries(stored).sort(([a], [b]) => (a < b ? -1 : 1)))),
    ]);
  }
  for (const path of projectPathsIn([...setup, added], [root, dirname(file)])) {
    const isProject = pathWithin(path, cwd) !== undefined;
    const hash = isProject ? digestTree(await context.wholeTree()) : digestPath(path);
    if (hash) hashes.push([relativePath(root, path) || '.', hash]);
  }
  return sorted(hashes);
}

function digestTree(hashes: Hashes): string {
  const { files, links } = byKind(hashes);
  return digest(JSON.stringify({ ...files, ...links }));
}

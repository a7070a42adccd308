import { resolve } from 'node:path';
import type { ReplayError } from '../common/errors.ts';
import type { AgentSpec, AskRequest, RunSpec } from '../common/host.ts';
import { pathWithin } from '../common/paths.ts';
import type { Mismatch, RecordingSpec } from '../common/replay.ts';
import type { Masker } from '../common/secrets/index.ts';
import { plainText } from '../common/text/plain.ts';
import { cacheFinder } from '../workspace/caches.ts';
import type { Snapshot, Workspace } from '../workspace/index.ts';
import { patchProblem } from '../workspace/patch.ts';
import { toChanges, toPatch } from './changes.ts';
import type { Hashes, Options, RecordedChange, RecordedEvent } from './format.ts';
import { changedSince, digest, fold, sorted } from './hashes.ts';
import { Inputs } from './inputs.ts';
import { optionsOf } from './options.ts';
import { replayError } from './policy.ts';
import { Portable } from './portable.ts';
import { withoutRunNoise } from './program-output.ts';
import { WorkingTree } from './working-tree.ts';

const VIRTUAL_ENV = /(?:^|\/)\.venv\//;
const RUNS_GIT = /(?<![\w.-])git\s/;
const WRITES_TO_GIT =
  /(?<![\w.-])git\s+(?:-[cC]\s+\S+\s+|--\S+\s+)*(?:add|am|branch|checkout|cherry-pick|commit|config|init|merge|mv|pull|rebase|remote|reset|restore|revert|rm|stash|switch|tag|update-ref)\b/;

/** What record and replay need of a run. */
export interface RecordedRun {
  readonly spec: RunSpec;
  readonly workspace: Workspace | undefined;
  readonly cwd: string;
  readonly store: { dir: string };
  readonly masker: Masker;
}

/** Everything around a conversation that its recording depends on: options, folders, files and secrets. */
export class RecordingContext {
  readonly spec: RecordingSpec;
  readonly portable: Portable;
  /** The recording's path, as messages show it. */
  shownPath = '';
  /** Once it is set, no further step is replayed. */
  mismatch: Mismatch | undefined;
  readonly run: RecordedRun;
  readonly inputs: Inputs;
  /** The globs of `inputs` that have matched no file so far. Absent until `inputs` is applied. */
  unmatchedInputs: readonly string[] | undefined;
  readonly #trees: Map<string, WorkingTree>;
  #mark: Snapshot | undefined;
  #hashes: Hashes = {};
  #whole: Hashes = {};
  #gitCommands: string[] = [];
  #agentChangedGit = false;

  /** `trees` is shared by all conversations, so that each file is read once. */
  constructor(run: RecordedRun, spec: RecordingSpec, trees: Map<string, WorkingTree>) {
    const { cwd, stateDir } = run.spec;
    this.run = run;
    this.spec = spec;
    this.inputs = new Inputs(spec, cwd, stateDir);
    this.#trees = trees;
    this.portable = new Portable({
      workspace: run.workspace?.root,
      run: run.store.dir,
      project: spec.root,
      cwd: pathWithin(spec.root, cwd) === undefined ? cwd : undefined,
    });
  }

  get masker(): Masker {
    return this.run.masker;
  }

  /** Notes the files as they are before the flow has done anything. Without a workspace, gives their hashes. */
  async start(): Promise<Hashes | undefined> {
    this.#mark = await this.run.workspace?.mark();
    return this.run.workspace ? undefined : this.#hashInputs();
  }

  async #hashInputs(): Promise<Hashes> {
    this.#hashes = await this.#hashTree(this.inputs);
    if (this.inputs.globs && this.unmatchedInputs?.length !== 0) {
      const paths = Object.keys(this.#hashes).map(path => resolve(this.run.spec.cwd, path));
      this.unmatchedInputs = this.inputs.unmatched(paths, this.unmatchedInputs);
    }
    return this.#hashes;
  }

  optionsOf(agent: AgentSpec): Options {
    const { portable, masker } = this;
    return optionsOf(agent, { root: this.spec.root, cwd: this.run.spec.cwd, portable, masker });
  }

  /** Ends the replay, and gives the error for that. The first mismatch counts. */
  refuse({ kind, summary, details }: Mismatch): ReplayError {
    const clean = (text: string): string => plainText(this.masker.text(text));
    return replayError((this.mismatch ??= { kind, summary: clean(summary), details: details.map(clean) }));
  }

  outdated(reason: string, difference: readonly string[] = []): ReplayError {
    const summary = `The recording ${this.shownPath} no longer fits: ${reason}${difference.length > 0 ? ':' : '.'}`;
    return this.refuse({ kind: 'outdated', summary, details: difference.map(line => `  ${line}`) });
  }

  /** A turn's input as a recording holds it. */
  promptOf(input: AskRequest['input'], kind: AskRequest['kind']): string {
    const prompt = this.store(typeof input === 'string' ? input : JSON.stringify(input));
    return kind === 'judge' ? withoutRunNoise(prompt) : prompt;
  }

  /** What `step.copy`, `step.exec`, a hook or the flow itself has changed since the last turn. */
  async sinceLastTurn(): Promise<Hashes | undefined> {
    const { workspace } = this.run;
    let changed: Hashes;
    if (workspace) {
      const patch = await workspace.patchSince(this.#mark!);
      if (patch.length > 0) this.#mark = await workspace.mark();
      const changes = this.store(toChanges(patch.filter(({ type }) => type !== 'folder')));
      changed = this.withoutCaches(sorted(changes.map(change => [change.path, digestChange(change)])));
    } else {
      const earlier = this.#hashes;
      changed = changedSince(earlier, await this.#hashInputs());
    }
    if (this.#gitCommands.length > 0) changed['.git'] = digest(this.store(this.#gitCommands.splice(0)).join('\n'));
    return Object.keys(changed).length > 0 ? fold(changed) : undefined;
  }

  /** Tools' caches differ after every run. An older recording may name some that weren't known as such. */
  withoutCaches(hashes: Hashes = {}): Hashes {
    if (!this.run.workspace) return hashes;
    const isCache = cacheFinder(this.run.workspace.root);
    return Object.fromEntries(Object.entries(hashes).filter(([path]) => !isCache(path) && !VIRTUAL_ENV.test(path)));
  }

  /** Call it before a live turn whose changes `capture` is to give. */
  async beforeLiveTurn(): Promise<void> {
    if (!this.run.workspace) this.#whole = await this.wholeTree();
  }

  /** What the agent has changed. Throws an error that says why, if replay couldn't do the same. */
  async capture(mayHaveEdited: boolean): Promise<RecordedChange[] | undefined> {
    const { workspace } = this.run;
    if (!workspace) {
      const [path] = mayHaveEdited ? Object.keys(changedSince(this.#whole, await this.wholeTree())) : [];
      if (path === undefined) return undefined;
      throw new Error(`${path} changed during a turn, and replay writes only into a workspace. Set "workspace"`);
    }
    const patch = await workspace.patchSince(this.#mark!);
    if (patch.length === 0) return undefined;
    this.#mark = await workspace.mark();
    const problem = patchProblem(patch);
    if (problem) throw new Error(problem);
    return mapTexts(toChanges(patch), text => this.portable.store(text));
  }

  async restore(changes: readonly RecordedChange[]): Promise<void> {
    const { workspace } = this.run;
    if (!workspace) throw new Error('it changes files, and the flow has no workspace');
    await workspace.applyPatch(toPatch(mapTexts(changes, text => this.portable.restore(text))));
    this.#mark = await workspace.mark();
  }

  noteEvent(event: RecordedEvent): void {
    if (event.type === 'command' && !event.refused && WRITES_TO_GIT.test(event.command)) this.#agentChangedGit = true;
  }

  /** Git's own records are not restored. Says so, if the program would read what the agent wrote there. */
  noteProgram(commandLine: string): string | undefined {
    if (WRITES_TO_GIT.test(commandLine)) this.#gitCommands.push(commandLine);
    if (!this.#agentChangedGit || !RUNS_GIT.test(commandLine)) return undefined;
    return `step.exec runs "${this.store(commandLine)}" after the agent changed the repository, and replay restores files, not commits`;
  }

  /** `data` as a recording holds it: with no secret, and no path of this machine. */
  store<T>(data: T): T {
    return this.portable.store(this.masker.value(data));
  }

  /** Also the files that `inputs` leaves out, since an edit to those is as lost in a replay as any other. */
  wholeTree(): Promise<Hashes> {
    const { cwd, stateDir } = this.run.spec;
    return this.#hashTree(new Inputs({ ...this.spec, inputs: undefined }, cwd, stateDir));
  }

  #hashTree(inputs: Inputs): Promise<Hashes> {
    const { cwd, inheritedEnv } = this.run.spec;
    if (!this.#trees.has(inputs.key))
      this.#trees.set(inputs.key, new WorkingTree(this.spec.root, cwd, inputs, inheritedEnv));
    return this.#trees.get(inputs.key)!.hashes();
  }
}

/** Of a mode, only what git keeps, since the rest follows each machine's umask. */
function digestChange(change: RecordedChange): string {
  if (change.type === 'link') return digest(`link ${change.target}`);
  if (change.type !== 'text' && change.type !== 'binary') return change.type;
  const isExecutable = /^[1357]/.test(change.mode ?? '');
  return digest(`${change.type} ${isExecutable} ${change.type === 'text' ? change.text : change.base64}`);
}

function mapTexts(changes: readonly RecordedChange[], map: (text: string) => string): RecordedChange[] {
  return changes.map(change => (change.type === 'text' ? { ...change, text: map(change.text) } : change));
}

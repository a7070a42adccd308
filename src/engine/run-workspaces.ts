import { existsSync } from 'node:fs';
import type { RunBoxes } from '../isolation/run-boxes.ts';
import { CancelledError, ConfigError, StateError, WorkspaceError } from '../common/errors.ts';
import type { StepEvent } from '../common/events.ts';
import type { AgentSpec, Caller, FlowRef, KeptWorkspaces, RunSpec, WorkspaceFate } from '../common/host.ts';
import { type Launcher, usesContainer } from '../common/launcher.ts';
import type { WorkspaceOptions } from '../common/options.ts';
import type { Masker } from '../common/secrets/index.ts';
import { formatDuration } from '../common/text/format.ts';
import type { RunStore } from '../store/store.ts';
import type { Workspace, WorkspaceRequest, Workspaces } from '../workspace/index.ts';
import type { SetupWatcher } from '../workspace/setup.ts';
import { showSetup } from './setup-progress.ts';

/** What the workspaces need of their run. */
interface OwningRun {
  readonly spec: RunSpec;
  readonly store: RunStore;
  readonly masker: Masker;
  readonly services: { workspaces(): Promise<Workspaces>; observe?(event: StepEvent, flow: FlowRef): void };
  boxes(): Promise<RunBoxes>;
}

/** A run's workspaces: its own and its agents', which it goes on with when it is continued, and throwaway copies. */
export class RunWorkspaces {
  readonly #run: OwningRun;
  /** By owner. */
  readonly #open = new Map<string, Workspace>();
  readonly #copies: Workspace[] = [];

  constructor(run: OwningRun) {
    this.#run = run;
  }

  /** A run's checkpoints and conversations assume that its files exist, so it can't continue if one is lost. */
  assertPresent(): void {
    const { runId, workspaces } = this.#run.store;
    const lost = [...workspaces.values()].find(dir => !existsSync(dir));
    if (lost === undefined) return;
    throw new StateError(
      `The workspace of run "${runId}" is no longer at ${lost}, so the run can't continue. ` +
        'Put it back, use a new runId, or remove the run with atf clean.',
    );
  }

  /** Makes the workspace of `owner`, which is `''` for the run itself, unless it has one. */
  async open(
    owner: string,
    options: WorkspaceOptions & Partial<Pick<AgentSpec, 'env' | 'isolation'>>,
    caller: Caller = {},
  ): Promise<Workspace | undefined> {
    const { workspace: source, setup, overlay, ignoreChanges, env, isolation = true } = options;
    if (source === undefined) return undefined;
    if (this.#open.has(owner)) return this.#open.get(owner);
    const { isDurable, keeps, inheritedEnv } = this.#run.spec;
    const dir = this.#run.store.workspaceOf(owner);
    const isNew = dir === undefined;
    // What `setup` installs in a container is in that container alone, so each workspace runs it anew.
    const [outside, inside] = usesContainer(isolation) ? [undefined, setup] : [setup, undefined];
    const workspace = await this.#create(
      { source, setup: outside, overlay, ignoreChanges, env, dir, isDurable },
      caller,
    );
    this.#open.set(owner, workspace);
    const setUp = async (launcher: Launcher): Promise<void> => {
      const { runSetup } = await import('../workspace/setup.ts');
      const spec = { launcher, cwd: workspace.dir, inheritedEnv, env };
      await this.#prepare(caller, (signal, watch) => runSetup(inside!, { ...spec, signal }, watch));
    };
    const boxes = await this.#run.boxes();
    boxes.addWorkspace(workspace.root, {
      isolation,
      isNew,
      source: typeof source === 'string' ? source : 'dir' in source ? source.dir : undefined,
      setUp: isNew && inside?.length ? setUp : undefined,
    });
    if (keeps === 'changed' && isNew) await workspace.watchForWork();
    await this.#run.store.saveWorkspace(owner, workspace.dir);
    return workspace;
  }

  /** A throwaway copy of the run's folder, which is removed when the run closes. */
  async copyCheckout(): Promise<Workspace> {
    const copy = await this.#create({ source: { git: 'working-tree' } }).catch((error: unknown) => {
      if (!(error instanceof ConfigError)) throw error;
      return this.#create({ source: this.#run.spec.cwd });
    });
    this.#copies.push(copy);
    return copy;
  }

  expectRemoval(closed: Promise<unknown>): void {
    for (const workspace of this.#open.values()) workspace.expectRemoval(closed);
  }

  async close(fate: WorkspaceFate | undefined): Promise<KeptWorkspaces> {
    const keeps = fate === 'remove' ? undefined : this.#run.spec.keeps;
    for (const [owner, dir] of fate === 'keep' || keeps === 'all' ? [] : this.#run.store.workspaces) {
      const open = this.#open.get(owner);
      if (keeps && (!open || (await open.holdsWork()))) continue;
      const workspace = open ?? (await this.#create({ source: dir, dir }));
      await this.#run.store.saveWorkspace(owner, '');
      await workspace.remove();
    }
    await Promise.all(this.#copies.map(copy => copy.remove()));
    return Object.fromEntries(this.#run.store.workspaces);
  }

  async #create(
    options: Omit<WorkspaceRequest, 'cwd' | 'inheritedEnv' | 'stateDir'>,
    caller: Caller = {},
  ): Promise<Workspace> {
    const { cwd, inheritedEnv, stateDir, flows } = this.#run.spec;
    const workspaces = await this.#run.services.workspaces();
    return this.#prepare(caller, (signal, watchSetup) =>
      workspaces.create({ ...options, cwd, inheritedEnv, stateDir, flows, watchSetup, signal }),
    );
  }

  /** Does a part of the work on a new workspace, within the time that the run allows for it. */
  #prepare<T>(
    { signal: cancelled, ...caller }: Caller,
    work: (signal: AbortSignal, watch?: SetupWatcher) => Promise<T>,
  ): Promise<T> {
    const { shownAs, timeoutMs } = this.#run.spec;
    const deadline = AbortSignal.timeout(timeoutMs);
    const signal = cancelled ? AbortSignal.any([cancelled, deadline]) : deadline;
    const publish = (event: StepEvent): void => this.#run.services.observe?.(event, shownAs!.flow);
    const { runId, dir: runDir } = this.#run.store;
    const watchSetup = shownAs && showSetup(shownAs, { runId, runDir, masker: this.#run.masker, caller, publish });
    return work(signal, watchSetup).catch(error => {
      if (cancelled?.aborted) throw new CancelledError('The run was cancelled while its workspace was being prepared.');
      if (!deadline.aborted) throw error;
      throw new WorkspaceError(`The workspace was not ready in ${formatDuration(timeoutMs)}. Raise timeoutMs.`);
    });
  }
}

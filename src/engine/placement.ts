import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { PlacedAgent } from '../isolation/placed-agent.ts';
import { directLauncher } from '../process/direct.ts';
import type { Launch } from '../common/driver.ts';
import type { AgentSpec } from '../common/host.ts';
import { type Launcher, usesContainer } from '../common/launcher.ts';
import { folderPrefix } from '../store/temp-folders.ts';
import type { Workspace } from '../workspace/index.ts';
import type { Run } from './run.ts';

/** Where one agent runs: its folder and its box. */
export class Placement {
  /** Absent until `enter`, and for an agent that starts no program. */
  agent: PlacedAgent | undefined;
  readonly #run: Run;
  readonly #spec: AgentSpec;
  readonly #workspace: Workspace | undefined;
  readonly #startsProgram: boolean;
  #emptyFolder: string | undefined;

  constructor(run: Run, spec: AgentSpec, workspace: Workspace | undefined) {
    this.#run = run;
    this.#spec = spec;
    this.#workspace = workspace;
    this.#startsProgram = !run.recording?.replays && spec.provider !== 'model';
  }

  /** A container's image and its `setup` add files, which must be there before the first step looks. */
  async prepare(): Promise<void> {
    if (!this.#workspace || !usesContainer(this.#spec.isolation)) return;
    await (this.#startsProgram ? this.enter() : this.#run.box(this.#workspace));
  }

  /** Gives what a driver needs to start the agent. */
  async enter(): Promise<{ launch: Launch; launcher: Launcher }> {
    if (this.agent) return this.agent;
    const { cwd, emptyFolder, access, sessionKey, sessionId } = this.#spec;
    const [run, workspace] = [this.#run, this.#workspace];
    if (emptyFolder) this.#emptyFolder = await mkdtemp(join(tmpdir(), folderPrefix('judge')));
    const launch: Launch = {
      ...this.#spec,
      cwd: this.#emptyFolder ?? workspace?.dir ?? cwd ?? run.cwd,
      inheritedEnv: run.inheritedEnv,
      inWorkspace: workspace !== undefined,
      access: workspace && access === 'default' ? 'edit' : access,
      sessionId: (sessionKey === undefined ? undefined : run.savedSession(sessionKey)) ?? sessionId,
      sessionDir: join(run.store.dir, 'sessions'),
    };
    if (!this.#startsProgram) return { launch, launcher: directLauncher };
    const where = { workspace: workspace?.root, isJudge: emptyFolder, privateCopy: () => this.#copyCheckout() };
    return (this.agent = await (await run.boxes()).place(launch, where));
  }

  /** A folder in which a read-only agent that writes all the same does no harm. */
  async privateFolder({ cwd }: Launch, { isolation }: Launcher): Promise<string> {
    return isolation !== 'none' || this.#workspace || this.#emptyFolder ? cwd : this.#copyCheckout();
  }

  /** Call it once the agent has ended. */
  async leave(): Promise<void> {
    this.agent?.close();
    if (this.#emptyFolder) await rm(this.#emptyFolder, { recursive: true, force: true });
  }

  async #copyCheckout(): Promise<string> {
    return (await this.#run.workspaces.copyCheckout()).dir;
  }
}

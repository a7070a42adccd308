// Which box each agent and each check of a run gets.
import { directLauncher } from '../process/index.ts';
import type { Launch } from '../common/driver.ts';
import type { RunSpec } from '../common/host.ts';
import { type Launcher, usesContainer } from '../common/launcher.ts';
import type { Isolation } from '../common/options.ts';
import { rememberSecrets } from '../common/secrets/index.ts';
import { secretsOf } from '../common/secrets/variables.ts';
import { keepingBackgroundJobs } from './background-jobs.ts';
import type { Box, BoxSpec } from './box.ts';
import { checkOptions, findTool, openBox } from './index.ts';
import { requireLoginInside } from './keychain.ts';
import { type AgentPlace, PlacedAgent, type Surroundings } from './placed-agent.ts';
import { sharedLauncher } from './shared-boxes.ts';
import { NetworkUser } from './shared-ports.ts';
import { withoutUnrelatedSecrets } from './variables.ts';
import { isWithin } from './view.ts';
import { withoutBox } from './without-box.ts';

export interface WorkspacePlan {
  isolation: Isolation;
  /** Runs `setup` in a new workspace's container. */
  setUp?: (launcher: Launcher) => Promise<void>;
  isNew: boolean;
  /** The folder that it was copied from, which holds what `exclude` left out. */
  source?: string;
}

export class RunBoxes {
  readonly #spec: RunSpec;
  readonly #boxes = new Map<string, Promise<Box>>();
  readonly #plans = new Map<string, WorkspacePlan>();
  #network: NetworkUser | undefined;

  constructor(spec: RunSpec) {
    this.#spec = spec;
  }

  /** Takes note of a workspace. Its box opens when it is first needed. */
  addWorkspace(root: string, plan: WorkspacePlan): void {
    this.#plans.set(root, plan);
    if (this.#spec.isTest && !hasPrivateNetwork(plan.isolation)) this.#network ??= new NetworkUser();
  }

  /** For the checks of the workspace at `root`. */
  of(root: string): Promise<Box> {
    return this.#box(this.#boxSpec(root, this.#plans.get(root)!.isolation));
  }

  /** For the checks of a run without a workspace. They are the user's own, and run directly unless the user asks. */
  ofCwd(): Promise<Box> {
    const { cwd, isolation = false, isReadOnly: readOnly } = this.#spec;
    const spec = this.#boxSpec(cwd, readOnly && !usesContainer(isolation) ? false : isolation);
    return this.#box({ ...spec, readOnly, showsProject: true });
  }

  async place(given: Launch, where: AgentPlace): Promise<PlacedAgent> {
    const { workspace, isJudge } = where;
    const launch = this.#spec.isTest || workspace ? withholdSecrets(given) : given;
    const readOnly = launch.access === 'read-only';
    const chosen =
      launch.isolation ?? (workspace ? this.#plans.get(workspace)!.isolation : (this.#spec.isolation ?? readOnly));
    // A judge runs nothing of the workspace's, so it has no use for its image.
    const isolation = isJudge && usesContainer(chosen) ? true : chosen;
    const surroundings = {
      hasWorkspace: workspace !== undefined,
      network: hasPrivateNetwork(isolation) ? undefined : this.#network,
    };
    const spec = {
      ...this.#boxSpec(workspace ?? launch.cwd, isolation),
      ...(!workspace && { readOnly, showsProject: !isJudge }),
    };

    if (usesContainer(isolation)) return this.#enter(spec, launch, surroundings);

    const isCodex = launch.provider === 'codex';
    const tool =
      isolation !== false || (isCodex && launch.approvesAll) ? await findTool(launch.inheritedEnv) : undefined;
    checkOptions(isolation, tool);
    // macOS can't nest sandboxes, and without its own Codex would have rights that its approvals deny it.
    const keepsOwn = process.platform === 'darwin' && isCodex && !launch.approvesAll;
    if (isolation === false || !tool || 'reason' in tool || keepsOwn) {
      const lack = tool && 'reason' in tool ? tool : undefined;
      return new PlacedAgent(
        await withoutBox(launch, where, { lack, isWanted: isolation !== false }),
        directLauncher,
        surroundings,
      );
    }
    if (launch.provider === 'scripted') {
      return new PlacedAgent(
        launch,
        onDemand(async () => (await this.#enter(spec, launch, surroundings)).launcher),
      );
    }
    if (isCodex && launch.share && readOnly && spec.showsProject && !launch.persist && !hasPrivateNetwork(isolation)) {
      return new PlacedAgent(launch, await sharedLauncher(tool, spec, launch));
    }
    return this.#enter(spec, launch, surroundings);
  }

  /** A port on which another run's agent has had a server since the last call. */
  takeForeignPort(): number | undefined {
    return this.#network?.takeForeignPort();
  }

  /** The run is about to end, so what it has left running counts against no run that begins from now on. */
  leaveNetwork(): void {
    this.#network?.leave();
  }

  async close(): Promise<void> {
    const boxes = await Promise.allSettled(this.#boxes.values());
    await Promise.all(boxes.flatMap(box => (box.status === 'fulfilled' ? box.value.close() : [])));
  }

  async #enter(spec: BoxSpec, launch: Launch, surroundings: Surroundings): Promise<PlacedAgent> {
    const { launcher, close } = await (await this.#box({ ...spec, agent: launch })).forAgent(launch);
    if (process.platform === 'darwin' && launcher.isolation === 'sandbox') await requireLoginInside(launch, launcher);
    const inBox = launch.provider === 'codex' && launch.approvesAll ? keepingBackgroundJobs(launcher) : launcher;
    const boxed = { ...launch, skipsOwnSandbox: launch.approvesAll, share: false };
    return new PlacedAgent(boxed, inBox, { ...surroundings, onClose: close });
  }

  #boxSpec(root: string, isolation: Isolation): BoxSpec {
    const { cwd, projectRoot = cwd, stateDir, inheritedEnv } = this.#spec;
    const { source = projectRoot } = this.#plans.get(root) ?? {};
    const project = [projectRoot, cwd, ...(isWithin(projectRoot, source) ? [] : [source])];
    return { root, isolation, project, stateDir, inheritedEnv };
  }

  #box(spec: BoxSpec): Promise<Box> {
    const key = JSON.stringify([spec.root, spec.isolation, spec.readOnly === true]);
    if (!this.#boxes.has(key)) this.#boxes.set(key, this.#open(spec));
    return this.#boxes.get(key)!;
  }

  async #open(spec: BoxSpec): Promise<Box> {
    const { setUp, isNew } = this.#plans.get(spec.root) ?? {};
    const box = await openBox({ ...spec, isNew });
    if (!setUp || !box.saveSetup) return box;
    try {
      await setUp(box.launcher);
      await box.saveSetup();
      return box;
    } catch (error) {
      await box.close();
      throw error;
    }
  }
}

function hasPrivateNetwork(isolation: Isolation): boolean {
  return typeof isolation === 'object' && isolation.network === 'private';
}

function withholdSecrets(launch: Launch): Launch {
  // A driver masks only what it is given, and a prompt may quote one of the others.
  rememberSecrets(secretsOf(launch.inheritedEnv));
  return { ...launch, inheritedEnv: withoutUnrelatedSecrets(launch) };
}

/** The scripted provider mostly starts no program, and then needs no box. */
function onDemand(open: () => Promise<Launcher>): Launcher {
  let opening: Promise<Launcher> | undefined;
  return {
    ...directLauncher,
    isolation: 'sandbox',
    open: () => (opening ??= open()),
    wrap() {
      throw new Error('The box is not open yet.');
    },
  };
}

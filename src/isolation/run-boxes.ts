// Which box each agent and each check of a run gets.
import { isScripted } from '../options/settings.ts';
import { directLauncher } from '../process/index.ts';
import type { Launch } from '../shared/driver.ts';
import { ConfigError } from '../shared/errors.ts';
import type { RunSpec } from '../shared/host.ts';
import { type Launcher, usesContainer } from '../shared/launcher.ts';
import type { Isolation } from '../shared/options.ts';
import { rememberSecrets } from '../shared/secrets/index.ts';
import { secretsOf } from '../shared/secrets/variables.ts';
import { settingsOf } from './agents.ts';
import { keepingBackgroundJobs } from './background-jobs.ts';
import type { Box, BoxSpec } from './box.ts';
import { checkOptions, findTool, openBox } from './index.ts';
import { requireLoginInside } from './keychain.ts';
import { PlacedAgent } from './placed-agent.ts';
import { sharedLauncher } from './shared-boxes.ts';
import { NetworkUser } from './shared-ports.ts';
import { withoutUnrelatedSecrets } from './variables.ts';

export interface AgentPlace {
  /** The root of its workspace. */
  workspace?: string;
  /** It works in an empty folder, and has no business with the project. */
  isJudge?: boolean;
  /** Makes a throwaway copy of the project. */
  privateCopy(): Promise<string>;
}

export interface WorkspacePlan {
  isolation: Isolation;
  /** Runs `setup` in a new workspace's container. */
  setUp?: (launcher: Launcher) => Promise<void>;
  isNew: boolean;
}

const RUNS_ITS_OWN = /"hooks"|\bhooks[.\]]|"mcpServers"\s*:\s*\{\s*"|mcp_servers|^notify\s*=/m;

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

    const isCodex = launch.provider === 'codex';
    // Under 'auto' Codex may leave its own sandbox anyway, and without this its commands would all fail where none starts.
    const needsTool = !usesContainer(isolation) && (isolation !== false || (isCodex && launch.approvesAll));
    const tool = needsTool ? await findTool(launch.inheritedEnv) : undefined;
    const lacksTool = tool !== undefined && 'reason' in tool;
    // macOS can't nest sandboxes, and without its own Codex would have rights that its approvals deny it.
    const keepsOwn = process.platform === 'darwin' && tool && isCodex && !launch.approvesAll;
    if (isolation === false || lacksTool || keepsOwn) {
      checkOptions(isolation, tool);
      if (isolation !== false && lacksTool && !readOnly && !isScripted(launch)) {
        throw new ConfigError(
          `This agent may edit files, and no sandbox can start here: ${tool.reason.replace(/\.$/, '')}. ${tool.fix}. ` +
            'Or set isolation: false, which gives the agent all of your own rights.',
        );
      }
      const skipsOwnSandbox = lacksTool && process.platform === 'linux' && launch.approvesAll;
      const safe = isolation === false ? launch : await awayFromCheckout(launch, where);
      return new PlacedAgent({ ...safe, skipsOwnSandbox }, directLauncher, surroundings);
    }

    const boxed = { ...launch, skipsOwnSandbox: launch.approvesAll };
    if (
      tool &&
      isCodex &&
      launch.share &&
      readOnly &&
      spec.showsProject &&
      !launch.persist &&
      !hasPrivateNetwork(isolation)
    ) {
      checkOptions(isolation, tool);
      return new PlacedAgent(boxed, await sharedLauncher(tool, spec, launch));
    }
    const { launcher, close } = await (await this.#box({ ...spec, agent: launch })).forAgent(launch);
    if (tool?.name === 'Seatbelt') await requireLoginInside(launch, launcher);
    const fair = isCodex && launch.approvesAll ? keepingBackgroundJobs(launcher) : launcher;
    return new PlacedAgent({ ...boxed, share: false }, fair, { ...surroundings, onClose: close });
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

  #boxSpec(root: string, isolation: Isolation): BoxSpec {
    const { cwd, projectRoot = cwd, stateDir, inheritedEnv } = this.#spec;
    return { root, isolation, project: [projectRoot, cwd], stateDir, inheritedEnv };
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

/** No check of ours stops a hook or an MCP server, so a read-only agent that would start one gets a copy to spoil. */
async function awayFromCheckout(launch: Launch, where: AgentPlace): Promise<Launch> {
  if (launch.access !== 'read-only' || where.workspace || where.isJudge || launch.provider === 'scripted')
    return launch;
  const settings = [...settingsOf(launch).values(), ...launch.extraArgs];
  if (!settings.some(text => RUNS_ITS_OWN.test(text))) return launch;
  return { ...launch, cwd: await where.privateCopy() };
}

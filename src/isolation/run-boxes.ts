// Which box each agent and each check of a run gets.
import { identityKey } from '../options/identity.ts';
import { isScripted } from '../options/settings.ts';
import { directLauncher } from '../process/index.ts';
import type { Launch } from '../shared/driver.ts';
import { ConfigError } from '../shared/errors.ts';
import type { RunSpec } from '../shared/host.ts';
import type { Launcher } from '../shared/launcher.ts';
import type { Isolation } from '../shared/options.ts';
import { settingsOf } from './agents.ts';
import type { Box, BoxSpec } from './box.ts';
import { findTool, openBox } from './index.ts';
import { Sandbox } from './sandbox.ts';
import { removeStateFolderNow } from './state.ts';
import { withoutUnrelatedSecrets } from './variables.ts';

/** How to start an agent. `close` is called once it has ended. */
export interface PlacedAgent {
  launch: Launch;
  launcher: Launcher;
  close?(): void | Promise<void>;
}

export interface AgentPlace {
  /** Where it works in its workspace. */
  workspace?: string;
  /** It works in an empty folder, and has no business with the project. */
  isJudge?: boolean;
  /** Makes a throwaway copy of the project. */
  privateCopy(): Promise<string>;
}

const RUNS_ITS_OWN = /"hooks"|\bhooks[.\]]|"mcpServers"\s*:\s*\{\s*"|mcp_servers|^notify\s*=/m;

/** A shared Codex server outlives each run, and so does its box. */
const sharedBoxes = new Map<string, Promise<Launcher>>();

export class RunBoxes {
  readonly #spec: RunSpec;
  readonly #boxes = new Map<string, Promise<Box>>();
  /** A workspace's checks are isolated as its first agent is. */
  readonly #isolations = new Map<string, Isolation>();

  constructor(spec: RunSpec) {
    this.#spec = spec;
  }

  /** The box around the workspace in which agents work at `dir`. */
  of(dir: string): Promise<Box> {
    return this.#box({ ...this.#boxSpec(this.#isolations.get(dir) ?? this.#spec.isolation), root: rootOf(dir) });
  }

  /** For the checks of a run without a workspace. They are the user's own, and run directly unless the user asks. */
  ofCwd(): Promise<Box> {
    const { cwd, isolation = false, isReadOnly } = this.#spec;
    return this.#box({ ...this.#boxSpec(isReadOnly ? false : isolation), root: cwd, showsProject: true });
  }

  async place(given: Launch, where: AgentPlace): Promise<PlacedAgent> {
    const withholds = this.#spec.isTest || where.workspace !== undefined;
    const launch = withholds ? { ...given, inheritedEnv: withoutUnrelatedSecrets(given) } : given;
    const readOnly = launch.access === 'read-only';
    const { isolation = this.#spec.isolation ?? (readOnly || where.workspace !== undefined) } = launch;
    if (where.workspace && !this.#isolations.has(where.workspace)) this.#isolations.set(where.workspace, isolation);
    if (isolation === false) return { launch, launcher: directLauncher };

    const spec: BoxSpec = where.workspace
      ? { ...this.#boxSpec(isolation), root: rootOf(where.workspace) }
      : { ...this.#boxSpec(isolation), root: launch.cwd, readOnly, showsProject: !where.isJudge };
    const tool = await findTool(launch.inheritedEnv);
    // macOS can't nest sandboxes, and without its own Codex would have rights that its approvals deny it.
    if (process.platform === 'darwin' && launch.provider === 'codex' && !launch.approvesAll)
      return unboxed(launch, where);
    if ('reason' in tool) {
      if (readOnly || isScripted(launch)) return unboxed(launch, where);
      throw new ConfigError(
        `This agent may edit files, and no sandbox can start here: ${tool.reason.replace(/\.$/, '')}. ${tool.fix}. ` +
          'Or set isolation: false, which gives the agent all of your own rights.',
      );
    }

    if (launch.share && launch.provider === 'codex' && spec.showsProject && readOnly && !launch.persist) {
      return inside(launch, await sharedLauncher(spec, launch));
    }
    const entry = await (await this.#box(spec)).forAgent(launch);
    return { ...inside({ ...launch, share: false }, entry.launcher), close: entry.close };
  }

  async close(): Promise<void> {
    const boxes = await Promise.allSettled(this.#boxes.values());
    await Promise.all(boxes.flatMap(box => (box.status === 'fulfilled' ? box.value.close() : [])));
  }

  #boxSpec(isolation: Isolation | undefined): Omit<BoxSpec, 'root'> {
    const { cwd, projectRoot = cwd, stateDir, inheritedEnv } = this.#spec;
    return { isolation: isolation ?? true, project: [projectRoot, cwd], stateDir, inheritedEnv };
  }

  #box(spec: BoxSpec): Promise<Box> {
    const key = JSON.stringify([spec.root, spec.isolation, spec.readOnly === true]);
    if (!this.#boxes.has(key)) this.#boxes.set(key, openBox(spec));
    return this.#boxes.get(key)!;
  }
}

/** An agent may work in a subfolder of a copied repository. */
function rootOf(dir: string): string {
  return /^.*[/\\]atf-workspace-[^/\\]+/.exec(dir)?.[0] ?? dir;
}

function inside(launch: Launch, launcher: Launcher): PlacedAgent {
  return { launch: { ...launch, isBoxed: true, inheritedEnv: launcher.inherit(launch.inheritedEnv) }, launcher };
}

/** No check of ours stops a hook or an MCP server, so a read-only agent that would start one gets a copy to spoil. */
async function unboxed(launch: Launch, where: AgentPlace): Promise<PlacedAgent> {
  const isExposed =
    launch.access === 'read-only' && !where.workspace && !where.isJudge && launch.provider !== 'scripted';
  const settings = isExposed ? [...settingsOf(launch).values(), ...launch.extraArgs] : [];
  if (!settings.some(text => RUNS_ITS_OWN.test(text))) return { launch, launcher: directLauncher };
  return { launch: { ...launch, cwd: await where.privateCopy(), inWorkspace: true }, launcher: directLauncher };
}

function sharedLauncher(spec: BoxSpec, launch: Launch): Promise<Launcher> {
  // Vitest numbers its threads and files in the environment.
  const variables = Object.entries(launch.inheritedEnv).filter(([name]) => !/^VITEST_.*_ID$/.test(name));
  const key = JSON.stringify([
    identityKey('process', launch),
    { ...spec, inheritedEnv: variables },
    isScripted(launch),
  ]);
  const open = async (): Promise<Launcher> => {
    const box = await openBox(spec);
    const { launcher, close } = await box.forAgent(launch);
    process.once('exit', () => {
      close();
      if (box instanceof Sandbox) removeStateFolderNow(box.state);
    });
    return launcher;
  };
  if (!sharedBoxes.has(key)) sharedBoxes.set(key, open());
  return sharedBoxes.get(key)!;
}

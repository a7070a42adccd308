import type { Launch } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import type { DriverEvent } from '../common/events.ts';
import type { Launcher } from '../common/launcher.ts';
import { serviceSettingsOf } from './agents.ts';
import { Leftovers } from './leftovers.ts';
import { NetworkUser } from './shared-ports.ts';

const SANDBOX_FAILED =
  /^(?:.*sandbox.*?)?(?:bwrap: (?!execvp)|sandbox-exec: sandbox_apply|error building bubblewrap|bubblewrap is unavailable).*|^\s*thread .* panicked at .*linux-sandbox.*\n.*/;

export interface AgentPlace {
  /** The root of its workspace. */
  workspace?: string;
  /** It works in an empty folder, and has no business with the project. */
  isJudge?: boolean;
  /** Makes a throwaway copy of the project. */
  privateCopy(): Promise<string>;
}

export interface Surroundings {
  /** It works in a workspace, which what it leaves running must not change between its turns. */
  hasWorkspace?: boolean;
  /** Its run's place on this machine's network. */
  network?: NetworkUser;
  onClose?(this: void): void;
}

/** An agent in its box, or outside any: how to start it, and what to do around its turns. */
export class PlacedAgent {
  readonly launch: Launch;
  readonly launcher: Launcher;
  readonly #surroundings: Surroundings;
  readonly #leftovers: Leftovers | undefined;
  #mayHaveLeftovers = false;

  constructor(launch: Launch, launcher: Launcher, surroundings: Surroundings = {}) {
    const isOwnProcess = launch.provider !== 'scripted' && !(launch.share && launch.provider === 'codex');
    this.#leftovers =
      surroundings.hasWorkspace && isOwnProcess && process.platform !== 'win32' ? new Leftovers() : undefined;
    this.#surroundings = surroundings;
    this.launch = { ...launch, inheritedEnv: launcher.inherit(launch.inheritedEnv) };
    this.launcher = this.#leftovers?.watch(launcher) ?? launcher;
  }

  /** Gives the error that ends the step, when `event` shows that the CLI's own sandbox can't start. */
  observe(event: DriverEvent): ConfigError | undefined {
    if (event.type === 'tool' && this.#leftovers) {
      this.#mayHaveLeftovers = true;
      this.#surroundings.network?.agents.add(this.#leftovers);
    }
    const isFailedCommand = event.type === 'command' && event.exitCode !== 0 && !event.command.includes('bwrap');
    const isFailedTool = event.type === 'tool_result' && event.ok === false;
    const output = isFailedCommand ? event.output : isFailedTool ? event.result : undefined;
    const said =
      !this.launch.skipsOwnSandbox && typeof output === 'string' && SANDBOX_FAILED.exec(output.slice(0, 1000))?.[0];
    if (!said) return undefined;
    return new ConfigError(
      `The agent's own sandbox can't start here, so its commands don't run: ${said}\n` +
        "Run \"atf doctor\" for this system's fix, or set approvals: 'auto', under which it needs none.",
    );
  }

  /** An MCP server or a hook that failed on a hidden path says which option shows it. */
  explained(event: DriverEvent): DriverEvent {
    const withHint = (text: string, more = ''): string =>
      [text, this.launcher.explain(`${text}\n${more}`)].filter(Boolean).join(' ');
    if (this.launcher.isolation !== 'sandbox') return event;
    if (event.type === 'gap' && event.of === 'tools' && event.name) {
      return { ...event, reason: withHint(event.reason, `It failed: ${serviceSettingsOf(this.launch)}`) };
    }
    return event.type === 'hook' && event.decision === 'failed' && event.message
      ? { ...event, message: withHint(event.message) }
      : event;
  }

  beginTurn(): void {
    this.#leftovers?.resume();
  }

  async endTurn(): Promise<void> {
    if (this.#mayHaveLeftovers) this.#mayHaveLeftovers = await this.#leftovers!.pause();
    if (this.#mayHaveLeftovers) NetworkUser.look();
  }

  /** Call it once the agent has ended. */
  close(): void {
    if (this.#leftovers) this.#surroundings.network?.agents.delete(this.#leftovers);
    this.#surroundings.onClose?.();
  }
}

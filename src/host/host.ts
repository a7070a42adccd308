import { dotenvSecrets } from '../common/secrets/dotenv.ts';
import type { ToolCall } from '../common/driver.ts';
import type {
  AgentState,
  Caller,
  HostApi,
  KeptWorkspaces,
  OpenedAgent,
  RunInfo,
  RunSpec,
  StepResult,
} from '../common/host.ts';
import type { ClosedRecording, ReplayCheck } from '../common/replay.ts';
import type { Json } from '../common/steps.ts';
import { agentClosedError } from '../engine/closed.ts';
import { Conversation } from '../engine/conversation.ts';
import { Run, type Services } from '../engine/run.ts';
import { copyStep, programStep } from '../engine/workspace-steps.ts';
import { loadDriver } from '../drivers/index.ts';
import type { Recordings } from '../replay/index.ts';
import type { Workspaces } from '../workspace/index.ts';
import { packRecord } from './packed-record.ts';
import { remoteDriver } from './remote-driver.ts';

type RequestOf<Method extends keyof HostApi> = Parameters<HostApi[Method]>[0];

/** Keeps the runs and agents of its callers, who know them by number. */
export class Host implements HostApi {
  /** Absent until a run is recorded or replayed. */
  recordings: Recordings | undefined;
  readonly #services: Services;
  readonly #runs = new Map<number, { run: Run; release(): Promise<void> }>();
  readonly #agents = new Map<number, { run: Run; conversation: Conversation }>();
  #workspaces: Promise<Workspaces> | undefined;
  /** What `takeForeignPort` gave for each closed run, since its test may ask only later. */
  readonly #foreignPorts = new Map<number, number>();
  #lastHandle = 0;
  #users = 0;

  constructor(services: Partial<Services> = {}) {
    this.#services = {
      load: async path => (await (await import('../loader/index.ts')).importModule(path)).default,
      workspaces: () => (this.#workspaces ??= import('../workspace/index.ts').then(module => new module.Workspaces())),
      ...services,
    };
  }

  /** Keeps prepared workspace sources until the returned function is called. Every open run does so too. */
  hold(): () => Promise<void> {
    this.#users++;
    return async () => {
      if (--this.#users > 0) return;
      const workspaces = this.#workspaces;
      this.#workspaces = undefined;
      await (await workspaces)?.dispose();
    };
  }

  async openRun(spec: RunSpec, caller: Caller): Promise<RunInfo> {
    const release = this.hold();
    const run = await Run.open(spec, this.#services, caller).catch(async error => {
      await release();
      throw error;
    });
    const handle = ++this.#lastHandle;
    this.#runs.set(handle, { run, release });
    return {
      handle,
      runId: run.store.runId,
      dir: run.store.dir,
      cwd: run.cwd,
      secrets: dotenvSecrets(spec.projectRoot ?? spec.cwd),
    };
  }

  async closeRun({ run: handle, workspaces }: RequestOf<'closeRun'>): Promise<KeptWorkspaces> {
    const open = this.#runs.get(handle);
    if (!open) return {};
    for (const [agentHandle, agent] of this.#agents) if (agent.run === open.run) this.#agents.delete(agentHandle);
    const port = open.run.workspace && (await this.takeForeignPort({ run: handle }));
    if (port) this.#foreignPorts.set(handle, port);
    return open.run.close(workspaces).finally(() => this.#runs.delete(handle) && open.release());
  }

  async openAgent(request: RequestOf<'openAgent'>): Promise<OpenedAgent> {
    const { provider, driverChannel } = request.agent;
    const local = await loadDriver(provider);
    const driver = driverChannel === undefined ? local : remoteDriver(driverChannel, local.capabilities);
    const run = found(this.#runs, request.run).run;
    if (request.recording) {
      run.recording ??= await (await this.#loadRecordings()).open(run, request.agent, request.recording);
    }
    const conversation = await Conversation.open(run, request.agent, driver);
    const handle = ++this.#lastHandle;
    this.#agents.set(handle, { run, conversation });
    return { handle, cwd: conversation.cwd, capabilities: driver.capabilities, source: conversation.source };
  }

  async startAgent({ agent }: RequestOf<'startAgent'>): Promise<AgentState> {
    const { conversation } = found(this.#agents, agent);
    await conversation.start();
    return conversation.state;
  }

  async closeAgent({ agent: handle }: RequestOf<'closeAgent'>): Promise<void> {
    const agent = this.#agents.get(handle);
    this.#agents.delete(handle);
    await agent?.run.closeAgent(agent.conversation);
  }

  async ask(request: RequestOf<'ask'>, caller: Caller): Promise<StepResult<ToolCall[] | undefined> & AgentState> {
    const { conversation } = found(this.#agents, request.agent);
    const result = await conversation.ask(request, caller);
    return { ...result, ...conversation.state, record: packRecord(result.record) };
  }

  async runProgram(request: RequestOf<'runProgram'>, caller: Caller): Promise<StepResult> {
    return programStep(...this.#placeOf(request), request, caller);
  }

  async stopServers({ run, flowId }: RequestOf<'stopServers'>): Promise<void> {
    await this.#runs.get(run)?.run.stopServers(flowId);
  }

  async takeForeignPort({ run }: RequestOf<'takeForeignPort'>): Promise<number | undefined> {
    const open = this.#runs.get(run)?.run;
    return this.#foreignPorts.get(run) ?? (await open?.boxes())?.takeForeignPort();
  }

  async copy(request: RequestOf<'copy'>, caller: Caller): Promise<StepResult<void>> {
    return copyStep(...this.#placeOf(request), request, caller);
  }

  async saveCheckpoint({ run, key, value, inputs }: RequestOf<'saveCheckpoint'>): Promise<void> {
    await found(this.#runs, run).run.store.saveCheckpoint(key, value, inputs);
  }

  async loadCheckpoint({ run, key, inputs }: RequestOf<'loadCheckpoint'>): Promise<Json | undefined> {
    return found(this.#runs, run).run.store.loadCheckpoint(key, inputs);
  }

  async checkReplay(request: RequestOf<'checkReplay'>): Promise<ReplayCheck> {
    return this.recordings?.checkReplay(request) ?? {};
  }

  async closeRecording(request: RequestOf<'closeRecording'>): Promise<ClosedRecording> {
    return (await this.#loadRecordings()).closeRecording(request);
  }

  async countRecordedTrials(request: RequestOf<'countRecordedTrials'>): Promise<number | undefined> {
    return (await this.#loadRecordings()).countRecordedTrials(request);
  }

  async closeAll(): Promise<void> {
    const closed = await Promise.allSettled([...this.#runs.keys()].map(run => this.closeRun({ run })));
    for (const result of closed) if (result.status === 'rejected') throw result.reason;
  }

  #placeOf({ run: handle, agent }: { run: number; agent?: number }): [Run, Run | Conversation] {
    const { run } = found(this.#runs, handle);
    return [run, agent === undefined ? run : found(this.#agents, agent).conversation];
  }

  async #loadRecordings(): Promise<Recordings> {
    const { Recordings } = await import('../replay/index.ts');
    return (this.recordings ??= new Recordings());
  }
}

function found<T>(items: Map<number, T>, handle: number): T {
  const item = items.get(handle);
  if (item === undefined) throw agentClosedError();
  return item;
}

import type { Launch } from '../../common/driver.ts';
import { ConfigError, StateError } from '../../common/errors.ts';
import type { AgentInfo } from '../../common/events.ts';
import { childEnv } from '../../process/index.ts';
import type { EvidenceGap } from '../../common/steps.ts';
import { mcpGap } from '../gaps.ts';
import { accessSettings } from './access.ts';
import { RequestRefused } from './app-server.ts';
import { hasOwnHooks, hookGaps, hookOverrides, trustsProjectHooks } from './hooks.ts';
import type {
  AccountResponse,
  ConfigLayer,
  ConfigResponse,
  HooksResponse,
  Overrides,
  Request,
  Skill,
  SkillsResponse,
  ThreadResponse,
} from './protocol.ts';
import { providerSettings, type RetryPolicy } from './provider.ts';
import { mayHaveRules } from './rules.ts';
import { instructionOverrides, skillGaps, unwantedSkills } from './skills.ts';

const MCP_START_MS = 30_000;

export interface Thread {
  id: string;
  info: AgentInfo;
  /** Goes into each `turn/start`. */
  turnParams: object;
  retries: RetryPolicy;
  /** The saved conversation, where Codex doesn't send raw items and they must be read from there. */
  rolloutPath?: string;
  /** What did not load, and whether our hook did. It never rejects. */
  loaded: Promise<{ gaps: EvidenceGap[]; hasOwnHooks: boolean }>;
  /** The skills that the model was offered. */
  listSkills: () => Promise<Skill[]>;
}

/** Starts or resumes the thread that `launch` describes. Every setting is the thread's own, and none is saved. */
export async function openThread(launch: Launch, request: Request, codexHome = '', extra: Overrides): Promise<Thread> {
  const { cwd, instructionFiles, sessionId } = launch;
  const env = childEnv(launch.inheritedEnv, launch.env);
  // Left to itself Codex works where it was started, which also suits a wrapper that runs it on another machine.
  const passesCwd =
    launch.share || launch.inWorkspace || (sessionId !== undefined && (launch.command?.length ?? 1) === 1);
  const place = passesCwd ? cwd : undefined;

  const listSkills = (): Promise<SkillsResponse> => request('skills/list', { cwds: place && [place] });
  const listHooks = (params: object): Promise<HooksResponse> =>
    request<HooksResponse>('hooks/list', params).catch(() => ({}));

  const [{ config = {}, layers }, account, skills] = await Promise.all([
    request<ConfigResponse>('config/read', {
      cwd: instructionFiles === 'none' ? undefined : cwd,
      includeLayers: true,
    }).catch((error: unknown): ConfigResponse => {
      if (error instanceof RequestRefused && error.isUnknownMethod) return {};
      throw explainRefusal(error);
    }),
    // It may ask the network. If that fails, the turn says why.
    request<AccountResponse>('account/read', {}).catch(() => ({})),
    instructionFiles === 'all' && !launch.inWorkspace ? {} : listSkills(),
  ]);
  const provider = providerSettings(config, account, env);
  const hasRules = launch.access === 'read-only' && (await mayHaveRules(request, codexHome, { layers }));
  const access = accessSettings(launch, config, { passesCwd, hasRules });
  const unwanted = unwantedSkills(launch, skills);
  const installedHooks = trustsProjectHooks(launch, layers ?? []) ? await listHooks({ cwds: [cwd] }) : undefined;
  const layersInUse = layers?.filter(layer => isInUse(layer, launch)) ?? [];
  const overrides: Overrides = {
    ...provider.overrides,
    ...access.overrides,
    ...instructionOverrides(launch, unwanted),
    ...hookOverrides(layers ?? [], installedHooks),
    ...extra,
  };
  // By default a turn starts without the MCP servers that take over a second to come up.
  if (layersInUse.every(layer => layer.config?.mcp_optional_startup_grace_ms === undefined)) {
    overrides.mcp_optional_startup_grace_ms = MCP_START_MS;
  }
  // Codex doesn't ask about what is typed into a terminal, and without one a command's input is closed.
  if (launch.asksApproval) overrides['features.unified_exec_tty'] = false;
  if (launch.asksQuestions) {
    overrides['features.default_mode_request_user_input'] = true;
    overrides.suppress_unstable_features_warning = true;
  }

  const params = {
    ...access.params,
    cwd: place,
    model: launch.model,
    developerInstructions:
      launch.persona && [config.developer_instructions, launch.persona].filter(Boolean).join('\n\n'),
    config: overrides,
  };
  const response = await startOrResume(launch, request, params).catch((error: unknown) => {
    throw explainRefusal(error, sessionId);
  });

  const settings = new Set(layersInUse.map(layer => layer.name.type));
  const loaded = instructionFiles === 'all' ? [] : (response.instructionSources ?? []);
  return {
    id: response.thread.id,
    info: {
      version: response.thread.cliVersion,
      model: response.model,
      login: launch.script ? 'none' : provider.login,
      settings: [...settings],
      unavoidableInstructions: loaded.filter(path => instructionFiles === 'none' || isHomeFile(path, codexHome)),
    },
    turnParams: access.turnParams(response),
    retries: provider.retries,
    loaded: listHooks({ threadId: response.thread.id }).then(hooks => ({
      gaps: [
        ...hookGaps(hooks, installedHooks?.data !== undefined),
        ...skillGaps(launch, skills),
        ...untrustedProjectGaps(layers ?? [], launch),
      ],
      hasOwnHooks: hasOwnHooks(hooks),
    })),
    listSkills: async () =>
      ((await listSkills()).data ?? [])
        .flatMap(entry => entry.skills)
        .filter(({ path }) => !unwanted.some(skill => skill.path === path)),
    rolloutPath: sessionId === undefined ? undefined : (response.thread.path ?? undefined),
  };
}

async function startOrResume(
  { sessionId, persist }: Launch,
  request: Request,
  params: object,
): Promise<ThreadResponse> {
  if (sessionId === undefined) {
    return request('thread/start', { ...params, ephemeral: !persist, experimentalRawEvents: true });
  }
  const resume = { ...params, threadId: sessionId, excludeTurns: true };
  return request<ThreadResponse>('thread/resume', resume).catch((error: unknown) => {
    // The conversation was saved under our read-only profile, which this launch doesn't define.
    if (!(error instanceof RequestRefused && error.reason.includes('permission profile'))) throw error;
    return request('thread/resume', { permissions: ':read-only', ...resume });
  });
}

/** Outside of a workspace, Codex loads a project's settings only if the user has trusted the folder. */
function untrustedProjectGaps(layers: ConfigLayer[], launch: Launch): EvidenceGap[] {
  const skipped = layers.filter(layer => layer.name.type === 'project' && !isInUse(layer, launch));
  return skipped
    .flatMap(({ config }) => Object.entries(config?.mcp_servers ?? {}))
    .filter(([, { enabled }]) => enabled !== false)
    .map(([name]) => mcpGap(name, 'Codex does not trust this project. Trust it in Codex, or use a workspace.'));
}

function isInUse({ name, disabledReason }: ConfigLayer, launch: Launch): boolean {
  return !disabledReason || (name.type === 'project' && launch.inWorkspace);
}

function isHomeFile(path: string, codexHome: string): boolean {
  return path.startsWith(codexHome) && /^[\\/][^\\/]+$/.test(path.slice(codexHome.length));
}

function explainRefusal(error: unknown, sessionId?: string): unknown {
  if (!(error instanceof RequestRefused)) return error;
  return sessionId === undefined
    ? new ConfigError(`Codex could not start a conversation: ${error.reason}. Check its config.toml and extraArgs.`)
    : new StateError(
        `Codex could not continue the conversation ${sessionId}: ${error.reason}. ` +
          'Close whatever else has it open, or start over with another runId and no sessionId.',
      );
}

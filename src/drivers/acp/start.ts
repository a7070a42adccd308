import {
  type AgentCapabilities,
  type ClientContext,
  type LoadSessionResponse,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  type SessionConfigOption,
} from '@agentclientprotocol/sdk';
import type { DriverHost, Launch } from '../../common/driver.ts';
import { ConfigError, ProtocolError, StateError } from '../../common/errors.ts';
import { CLIENT_META } from './extensions.ts';
import { describe, isRefusal } from './failures.ts';
import { type Habits, habitsOf } from './habits.ts';

export interface Started {
  sessionId: string;
  /** Where the session works. */
  cwd: string;
  /** The persona, for an agent that takes no system prompt. It goes before the first prompt. */
  preface?: string;
  habits: Habits;
}

type Opened = LoadSessionResponse & { sessionId: string; models?: { currentModelId?: string } };
type Select = Extract<SessionConfigOption, { type: 'select' }>;

// ACP doesn't say what a mode means. These are the ids that agents use, best first. None skips permission checks.
const READ_ONLY_MODES = ['read-only', 'readonly', 'read_only'];
const MODES: Record<Launch['access'], string[]> = {
  'read-only': [...READ_ONLY_MODES, 'ask', 'default', 'approve', 'plan'],
  // An agent may start in a mode in which it approves its own actions.
  default: [...READ_ONLY_MODES, 'default', 'approve'],
  edit: ['workspace-write', 'acceptEdits', 'autoEdit', 'default', 'approve'],
};

// Claude Code runs rm, mv and sed unasked in `acceptEdits`. Edits inside the folder are allowed by us in any mode.
const ASKING_MODES = ['workspace-write', 'default', 'approve', 'acceptEdits', 'autoEdit'];

/** Shakes hands, opens the session, and sets its mode and model. */
export async function start(agent: ClientContext, launch: Launch, host: DriverHost): Promise<Started> {
  const { protocolVersion, agentCapabilities, agentInfo } = await agent.request('initialize', {
    protocolVersion: PROTOCOL_VERSION,
    // With no `fs` and no `terminal`, the agent uses its own tools, under its own sandbox.
    clientCapabilities: {
      session: { notices: {} },
      ...(launch.asksQuestions && { elicitation: { form: {} } }),
      _meta: CLIENT_META,
    },
  });
  if (protocolVersion !== PROTOCOL_VERSION) {
    throw new ProtocolError(`The agent speaks version ${protocolVersion} of ACP, and we speak ${PROTOCOL_VERSION}.`);
  }

  const { cwd, persona } = launch;
  const request: NewSessionRequest = { cwd, mcpServers: [] };
  if (persona && agentCapabilities?.sessionCapabilities?.systemPrompt) {
    request.systemPrompt = { mode: 'append', content: [{ type: 'text', text: persona }] };
  }
  const open = (): Promise<Opened> => openSession(agent, request, launch.sessionId, agentCapabilities);
  let session = await open();
  // Other modes only promise to ask, and the user's own allow rules may still let an edit through.
  if (launch.access === 'read-only' && !modesOf(session).offered.some(id => READ_ONLY_MODES.includes(id))) {
    request.cwd = await host.privateCopy();
    if (request.cwd !== cwd) session = await open();
  }

  const mode = await setMode(agent, session, launch);
  const id = (await setModel(agent, session, launch.model)) ?? session.models?.currentModelId;
  // Qwen Code wraps a model's name in where it comes from.
  const model = id?.replace(/^\$runtime\|.*\|(.*)\(\w+\)$/, '$1');
  const version = agentInfo ? `${agentInfo.name} ${agentInfo.version}` : undefined;
  host.emit({ type: 'agent', info: { version, model, settings: mode ? [`mode ${mode}`] : undefined } });

  const needsPreface = launch.sessionId === undefined && !request.systemPrompt;
  const habits = habitsOf(agentInfo?.name);
  return { sessionId: session.sessionId, cwd: request.cwd, preface: needsPreface ? persona : undefined, habits };
}

async function openSession(
  agent: ClientContext,
  request: NewSessionRequest,
  sessionId: string | undefined,
  capabilities: AgentCapabilities | undefined,
): Promise<Opened> {
  if (sessionId !== undefined) return reopen(agent, { ...request, sessionId }, capabilities);
  const session = await agent.request('session/new', request);
  if (typeof session?.sessionId !== 'string') throw new ProtocolError('The agent opened a session that has no id.');
  return session;
}

async function reopen(
  agent: ClientContext,
  request: NewSessionRequest & { sessionId: string },
  { loadSession, sessionCapabilities }: AgentCapabilities = {},
): Promise<Opened> {
  const { sessionId } = request;
  if (!sessionCapabilities?.resume && !loadSession) {
    throw new ConfigError(
      `This agent can't continue a session, so not "${sessionId}". Use a new runId, and no sessionId.`,
    );
  }
  try {
    const method = sessionCapabilities?.resume ? 'session/resume' : 'session/load';
    return { ...(await agent.request(method, request)), sessionId };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    throw new StateError(
      `The agent could not continue the session "${sessionId}": ${describe(error)}. Use a new runId, and no sessionId.`,
    );
  }
}

function modesOf(session: Opened): { select?: Select; current?: string; offered: string[] } {
  const select = selectOf(session, 'mode');
  if (select) return { select, current: select.currentValue, offered: valuesOf(select) };
  return { current: session.modes?.currentModeId, offered: session.modes?.availableModes.map(({ id }) => id) ?? [] };
}

/** Gives the mode that the session is in afterwards. */
async function setMode(agent: ClientContext, session: Opened, launch: Launch): Promise<string | undefined> {
  const { sessionId } = session;
  const { select, current, offered } = modesOf(session);
  const wanted = launch.access === 'edit' && launch.asksApproval ? ASKING_MODES : MODES[launch.access];
  const mode = wanted.find(id => offered.includes(id));
  if (mode === undefined || mode === current) return current;

  if (select) await agent.request('session/set_config_option', { sessionId, configId: select.id, value: mode });
  else await agent.request('session/set_mode', { sessionId, modeId: mode });
  return mode;
}

async function setModel(agent: ClientContext, session: Opened, model: Launch['model']): Promise<string | undefined> {
  const select = selectOf(session, 'model');
  if (typeof model !== 'string' || model === select?.currentValue) return select?.currentValue;
  if (!select) {
    throw new ConfigError(
      "This agent offers no choice of model over ACP. Remove the option model, and pass the agent's own flag in extraArgs.",
    );
  }
  try {
    await agent.request('session/set_config_option', {
      sessionId: session.sessionId,
      configId: select.id,
      value: model,
    });
    return model;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    throw new ConfigError(
      `The agent refused the model "${model}": ${describe(error)}. It offers: ${valuesOf(select).join(', ')}.`,
    );
  }
}

function selectOf({ configOptions }: Opened, category: string): Select | undefined {
  const selects = configOptions?.filter(option => option.type === 'select') ?? [];
  return selects.find(({ id }) => id === category) ?? selects.find(option => option.category === category);
}

function valuesOf({ options }: Select): string[] {
  return options.flatMap(option => ('group' in option ? option.options : option)).map(({ value }) => value);
}

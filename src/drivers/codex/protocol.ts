// The parts of the app-server's protocol that we use. `codex app-server generate-ts --experimental` prints all of it.

export type RequestId = number | string;

export interface RpcMessage {
  id?: RequestId;
  method?: string;
  params?: {
    threadId?: string;
    turnId?: string | null;
    turn?: TurnState;
    item?: { type: string };
    run?: HookRunSummary;
  };
  result?: unknown;
  error?: { code: number; message: string };
}

export interface TurnError {
  message: string;
  codexErrorInfo?: string | Record<string, { httpStatusCode?: number | null }> | null;
  additionalDetails?: string | null;
}

export interface TurnState {
  id: string;
  /** For a sub-agent's turn: the turn that led to it. */
  rootTurnId?: string | null;
  status: 'inProgress' | 'completed' | 'interrupted' | 'failed';
  error?: TurnError | null;
  /** Only a summary: the last message. */
  items?: Item[];
}

export interface MessageItem {
  type: 'agentMessage';
  id: string;
  text: string;
  phase?: 'commentary' | 'partial_answer' | 'final_answer' | null;
  delivery?: 'async' | null;
  questions?: AsyncQuestion[] | null;
}

export interface AsyncQuestion {
  title: string;
  options?: string[] | null;
}

export interface CommandItem {
  type: 'commandExecution';
  id: string;
  command: string;
  status: 'inProgress' | 'completed' | 'failed' | 'declined';
  aggregatedOutput?: string | null;
  exitCode?: number | null;
}

export type Item =
  | MessageItem
  | CommandItem
  | {
      type: 'fileChange';
      id: string;
      status: string;
      changes: { path: string; kind?: { move_path?: string | null } }[];
    }
  | {
      type: 'mcpToolCall';
      id: string;
      server: string;
      tool: string;
      arguments: unknown;
      status: string;
      result?: unknown;
      error?: { message: string } | null;
    }
  | { type: 'webSearch'; id: string; query: string }
  | { type: 'imageView'; id: string; path: string }
  | { type: 'collabAgentToolCall'; id: string; tool: string; prompt: string | null; status: string }
  | { type: 'userMessage' | 'reasoning' | 'plan' | 'contextCompaction'; id: string };

export type RawCall = { call_id: string; name: string; namespace?: string } & (
  | { type: 'function_call'; arguments: string }
  | { type: 'custom_tool_call'; input: string }
);

/** An item of the model's own conversation. */
export type RawItem =
  | RawCall
  | { type: 'function_call_output' | 'custom_tool_call_output'; call_id: string; output: string | { text?: string }[] }
  | { type: 'message'; role: string; content: { text?: string }[] };

export interface HookRunSummary {
  /** For a tool's hook, it ends in the id of the call. */
  id: string;
  eventName: string;
  status: 'completed' | 'failed' | 'blocked' | 'stopped';
  statusMessage?: string | null;
  entries: { text: string }[];
}

/** What a hook for a tool call gets on its stdin. */
export interface HookInput {
  tool_use_id: string;
  parent_tool_use_id?: string;
  tool_name: string;
  tool_input: unknown;
  tool_response?: unknown;
}

export interface Tokens {
  inputTokens: number;
  cachedInputTokens?: number;
  outputTokens: number;
}

type Message<Method, Params> = { method: Method; params: { threadId: string; turnId: string } & Params };

export type Notification =
  | Message<'turn/started' | 'turn/completed', { turn: TurnState }>
  | Message<'item/started' | 'item/completed', { item: Item }>
  | Message<'item/agentMessage/delta' | 'item/commandExecution/outputDelta', { itemId: string; delta: string }>
  | Message<'rawResponseItem/completed', { item: RawItem }>
  | Message<'rawResponse/completed', { usage: Tokens | null }>
  | Message<'item/commandExecution/terminalInteraction', { itemId: string; stdin: string }>
  | Message<'hook/completed', { run: HookRunSummary }>
  | Message<'mcpServer/startupStatus/updated', { name: string; status: string; error?: string | null }>
  | Message<'model/rerouted', { toModel: string }>
  | Message<'warning', { message: string }>
  | Message<'thread/tokenUsage/updated', { tokenUsage: { total: Tokens; last: Tokens } }>
  | Message<'error', { error: TurnError; willRetry: boolean }>;

export type ServerRequest = { id: RequestId } & (
  | Message<
      'item/commandExecution/requestApproval',
      { itemId: string; command?: string | null; reason?: string | null }
    >
  | Message<'item/fileChange/requestApproval', { itemId: string; reason?: string | null; grantRoot?: string | null }>
  | Message<'item/permissions/requestApproval', { permissions: object; reason?: string | null }>
  | Message<
      'item/tool/requestUserInput',
      { questions: { id: string; question: string; options?: { label: string }[] | null }[] }
    >
  | Message<
      'mcpServer/elicitation/request',
      { serverName: string; message?: string; _meta?: { codex_approval_kind?: string; tool_params?: unknown } | null }
    >
);

export type SandboxPolicy =
  | { type: 'readOnly' | 'dangerFullAccess' | 'externalSandbox' }
  | {
      type: 'workspaceWrite';
      writableRoots: string[];
      networkAccess: boolean;
      excludeTmpdirEnvVar: boolean;
      excludeSlashTmp: boolean;
    };

export interface ThreadResponse {
  thread: { id: string; path?: string | null; cliVersion?: string };
  model?: string;
  instructionSources?: string[];
  sandbox?: SandboxPolicy;
}

/** The user's effective settings. What isn't set is `null` or absent. */
export interface Config {
  model_provider?: string | null;
  model_providers?: Record<
    string,
    { name?: string; request_max_retries?: number | null; stream_max_retries?: number | null }
  > | null;
  openai_base_url?: string | null;
  forced_login_method?: string | null;
  approval_policy?: unknown;
  approvals_reviewer?: string | null;
  sandbox_mode?: 'read-only' | 'workspace-write' | 'danger-full-access' | null;
  default_permissions?: string | null;
  sandbox_workspace_write?: {
    writable_roots?: string[];
    network_access?: boolean;
    exclude_tmpdir_env_var?: boolean;
    exclude_slash_tmp?: boolean;
  } | null;
  developer_instructions?: string | null;
}

export type Request = <Result>(method: string, params: object) => Promise<Result>;

export interface ConfigResponse {
  config?: Config;
  layers?: ConfigLayer[] | null;
}

export interface ConfigLayer {
  name: { type: string; file?: string; dotCodexFolder?: string };
  config?: {
    hooks?: Record<string, unknown>;
    mcp_servers?: Record<string, { enabled?: boolean }>;
    mcp_optional_startup_grace_ms?: number;
  };
  disabledReason?: string | null;
}

type LoadError = { path: string; message: string };

export interface HooksResponse {
  data?: {
    hooks: {
      key: string;
      source: string;
      sourcePath: string;
      enabled: boolean;
      trustStatus: string;
      statusMessage?: string | null;
    }[];
    warnings?: string[];
    errors?: LoadError[];
  }[];
}

export interface AccountResponse {
  account?: { type: string } | null;
  requiresOpenaiAuth?: boolean;
}

export interface Skill {
  name: string;
  path: string;
  scope: 'user' | 'repo' | 'system' | 'admin';
}

export interface SkillsResponse {
  data?: { skills: Skill[]; errors?: LoadError[] }[];
}

/** Settings for one thread, by dotted key. They are never saved. */
export type Overrides = Record<string, unknown>;

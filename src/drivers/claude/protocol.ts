// The parts of Claude Code's stream-json protocol that the driver reads. Other messages are logged and skipped.

export type ToolInput = Record<string, unknown>;

export interface ApiUsage {
  input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  output_tokens?: number | null;
}

export interface ModelUsage {
  inputTokens: number;
  cacheCreationInputTokens: number;
  cacheReadInputTokens: number;
  outputTokens: number;
  costUSD: number;
}

export type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: ToolInput }
  | ToolResultBlock;

export interface ToolResultBlock {
  type: 'tool_result';
  tool_use_id: string;
  content?: string | { text?: string }[];
  is_error?: boolean;
}

export interface Init {
  type: 'system';
  subtype: 'init';
  session_id: string;
  cwd?: string;
  model?: string;
  claude_code_version?: string;
  apiKeySource?: string;
  mcp_servers?: { name: string; status?: string; source?: string }[];
}

export interface HookResponse {
  type: 'system';
  subtype: 'hook_response';
  hook_event: string;
  outcome: 'success' | 'error' | 'cancelled';
  exit_code?: number;
  stdout?: string;
  stderr?: string;
}

export interface ModelFallback {
  type: 'system';
  subtype: 'model_fallback' | 'model_refusal_fallback';
  fallback_model?: string;
  content?: string;
}

export interface TaskStarted {
  type: 'system';
  subtype: 'task_started';
  task_id: string;
  task_type?: string;
}

export interface SettingsError {
  file?: string;
  path?: string;
  message: string;
}

export interface ApiRetry {
  type: 'system';
  subtype: 'api_retry';
  attempt: number;
  max_retries: number;
  retry_delay_ms: number;
  /** `null` when no HTTP answer came. */
  error_status: number | null;
  error: string;
}

export interface TaskNotification {
  type: 'system';
  subtype: 'task_notification';
  task_id: string;
  tool_use_id?: string;
  status: string;
  summary?: string;
  output_file?: string;
}

export interface StreamEvent {
  type: 'stream_event';
  parent_tool_use_id?: string | null;
  event:
    | { type: 'message_start'; message: { usage?: ApiUsage } }
    | { type: 'content_block_delta'; delta: { type: string; text?: string } }
    | { type: 'message_delta'; delta?: { stop_reason?: string }; usage?: ApiUsage };
}

export interface Assistant {
  type: 'assistant';
  /** Set on what a sub-agent says. */
  parent_tool_use_id?: string | null;
  /** Set when the message only words an API error. */
  error?: string;
  message: { id?: string; model?: string; content: Block[]; usage?: ApiUsage };
}

export interface User {
  type: 'user';
  message: { content: string | Block[] };
  tool_use_result?:
    | string
    | {
        stdout?: string;
        stderr?: string;
        interrupted?: boolean;
        backgroundTaskId?: string;
        persistedOutputPath?: string;
        returnCodeInterpretation?: string;
      };
  tool_result_meta?: { id: string; permission_decision?: { decision: string } }[];
}

export interface Result {
  type: 'result';
  subtype: string;
  is_error: boolean;
  result?: unknown;
  errors?: string[];
  terminal_reason?: string;
  stop_reason?: string | null;
  api_error_status?: number | null;
  session_id?: string;
  user_message_uuid?: string;
  user_message_uuids?: string[];
  /** Set on a turn that Claude Code started by itself. */
  origin?: { kind: string };
  total_cost_usd?: number;
  modelUsage?: Record<string, ModelUsage>;
  model_usage_since_last_result?: Record<string, ModelUsage>;
  permission_denials?: { tool_name: string; tool_use_id: string; tool_input?: ToolInput }[];
}

export interface PermissionRequest {
  subtype: 'can_use_tool';
  tool_name: string;
  tool_use_id: string;
  input: ToolInput;
  decision_reason?: string;
  /** `'rule'` for an ask rule, and `'other'` for a command that Claude Code doesn't know or can't read. */
  decision_reason_type?: string;
  /** A path outside the working folder that the call names. */
  blocked_path?: string;
}

export interface HookRequest {
  subtype: 'hook_callback';
  input: { tool_name: string; tool_use_id: string; tool_input: ToolInput };
}

export interface ControlRequest {
  type: 'control_request';
  request_id: string;
  request: PermissionRequest | HookRequest;
}

export interface ControlResponse {
  type: 'control_response';
  response: {
    subtype: 'success' | 'error';
    request_id: string;
    error?: string;
    response?: {
      account?: object;
      hooks_applied?: boolean;
      /** From `get_settings`. */
      effective?: object;
      errors?: SettingsError[];
      session?: { total_cost_usd?: number };
      rate_limits_available?: boolean;
    };
  };
}

export interface Lifecycle {
  type: 'command_lifecycle';
  command_uuid: string;
  state: 'queued' | 'started' | 'completed' | 'cancelled';
}

export type Message =
  | Init
  | ApiRetry
  | HookResponse
  | ModelFallback
  | TaskStarted
  | TaskNotification
  | StreamEvent
  | Assistant
  | User
  | Result
  | ControlRequest
  | ControlResponse
  | Lifecycle;

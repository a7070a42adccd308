import type { DriverHost, Launch } from '../../common/driver.ts';
import type { ApprovalRequest } from '../../common/steps.ts';
import { isHarmless } from '../harmless/index.ts';
import { leadsInside } from '../leads-inside.ts';
import type { HookRequest, Init, PermissionRequest, ToolInput } from './protocol.ts';
import { actionOf, toolName } from './tools.ts';

/** Tools that write files without being an edit or a command. Claude Code never asks about some of them. */
const WRITERS = new Set(['EnterWorktree', 'ExitWorktree', 'CronCreate', 'CronDelete']);
const WEB_TOOLS = new Set(['WebFetch', 'WebSearch']);
const SUB_AGENT_TOOLS = new Set(['Agent', 'Task']);
/** An edit of these could get a command run that nobody approved. */
const GRANTS_RIGHTS = /[\\/](?:\.git[\\/]|\.claude[\\/]settings[^\\/]*$)/i;

// The hook waits for the flow's decision, so only the step's own deadline may end it.
const HOOK_TIMEOUT_S = 2_000_000;
const DENIED = 'The user denied this action.';
const NO_PLAN_MODE = 'Nobody is here to review a plan. Go on without plan mode.';

/**
 * Decides whether a tool may run. Allow rules, permission modes and the user's own hooks can all keep Claude Code from
 * asking, but a hook's refusal outranks them. So what must not slip through is decided in a hook of ours.
 */
export class Permissions {
  readonly #launch: Launch;
  readonly #host: DriverHost;
  /** Calls that the flow has decided on, so that it isn't asked twice. */
  readonly #decided = new Map<string, boolean>();
  /** `cwd` as Claude Code names it, which differs behind a link or a wrapper. */
  #reportedCwd: string | undefined;
  #servers: string[] = [];

  constructor(launch: Launch, host: DriverHost) {
    this.#launch = launch;
    this.#host = host;
  }

  /** For the `initialize` request. */
  get hooks(): object {
    return { PreToolUse: [{ hookCallbackIds: ['before-tool'], timeout: HOOK_TIMEOUT_S }] };
  }

  /** Whether the launch can't be honoured without the hook. */
  get needsHook(): boolean {
    return this.#launch.access === 'read-only' || this.#launch.asksApproval;
  }

  learn({ cwd, mcp_servers = [] }: Init): void {
    // Later turns report the folder that the agent has moved to.
    this.#reportedCwd ??= cwd;
    this.#servers = mcp_servers.map(({ name }) => name);
  }

  nameOf(tool: string): string {
    return toolName(tool, this.#servers);
  }

  wasRefused(toolUseId: string): boolean {
    return this.#decided.get(toolUseId) === false;
  }

  async beforeTool({ input: { tool_name, tool_input, tool_use_id } }: HookRequest): Promise<object> {
    const output = (fields: object): object => ({ hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields } });
    const deny = (reason: string): object => output({ permissionDecision: 'deny', permissionDecisionReason: reason });
    const action = actionOf(this.nameOf(tool_name), tool_input, this.#launch.cwd);
    if (this.#mustAsk(action, tool_name, tool_input) && !(await this.#decide(action, tool_use_id))) return deny(DENIED);
    // A model enters plan mode unasked, and can't leave it without an approval, whose refusal would fail the step.
    if (tool_name === 'EnterPlanMode' && !this.#launch.asksApproval) {
      this.#decided.set(tool_use_id, false);
      return deny(NO_PLAN_MODE);
    }
    // Left to itself a sub-agent runs in the background, and the step would end before its work does.
    if (SUB_AGENT_TOOLS.has(tool_name) && tool_input.run_in_background === undefined) {
      return output({ updatedInput: { ...tool_input, run_in_background: false } });
    }
    return {};
  }

  async canUseTool(request: PermissionRequest): Promise<object> {
    const { tool_name, input, tool_use_id, decision_reason } = request;
    if (tool_name === 'AskUserQuestion') return this.#putQuestions(input, tool_use_id);
    const action = actionOf(this.nameOf(tool_name), input, this.#launch.cwd);
    const allowed =
      this.#isReadOnlyCommand(action, request) ||
      this.#isWorkspaceEdit(action, request) ||
      (await this.#decide(decision_reason ? { ...action, reason: decision_reason } : action, tool_use_id));
    return allowed ? { behavior: 'allow', updatedInput: input } : { behavior: 'deny', message: DENIED };
  }

  /** Claude Code asks about many commands that only read, such as `awk` or a loop, and an agent that may read needs them. */
  #isReadOnlyCommand(action: ApprovalRequest, request: PermissionRequest): boolean {
    const asksOnlyAsUnknown = request.decision_reason_type === 'other' && request.blocked_path === undefined;
    if (this.#launch.access !== 'read-only' || action.kind !== 'command' || !asksOnlyAsUnknown) return false;
    return !this.#mustAsk(action, request.tool_name, request.input);
  }

  /** Claude Code asks before it edits files such as `.npmrc`. In a workspace they need no approval. */
  #isWorkspaceEdit({ kind, paths = [] }: ApprovalRequest, request: PermissionRequest): boolean {
    if (!this.#launch.inWorkspace || this.#launch.access !== 'edit' || kind !== 'edit') return false;
    return (
      request.decision_reason_type === 'safetyCheck' &&
      paths.every(path => this.#isInside(path) && !GRANTS_RIGHTS.test(path))
    );
  }

  #mustAsk({ kind, command = '', paths = [] }: ApprovalRequest, tool: string, input: ToolInput): boolean {
    const { access, asksApproval } = this.#launch;
    if (kind === 'edit' && access === 'edit') return !paths.every(path => this.#isInside(path));
    if (!this.needsHook) return false;
    if (kind === 'edit') return true;
    if (kind === 'command') return asksApproval || tool === 'PowerShell' || !isHarmless(command);
    const mayWrite = tool.startsWith('mcp__') || WRITERS.has(tool) || input.isolation !== undefined;
    return mayWrite || (asksApproval && WEB_TOOLS.has(tool));
  }

  #isInside(path: string): boolean {
    return [this.#launch.cwd, this.#reportedCwd].some(folder => folder && leadsInside(path, folder));
  }

  async #decide(action: ApprovalRequest, toolUseId: string): Promise<boolean> {
    const allowed = this.#decided.get(toolUseId) ?? (await this.#host.approve(action)) === 'allow';
    if (toolUseId) this.#decided.set(toolUseId, allowed);
    return allowed;
  }

  async #putQuestions(input: ToolInput, toolUseId: string): Promise<object> {
    const answers: [string, string][] = [];
    for (const { question, options = [] } of input.questions as { question: string; options?: { label: string }[] }[]) {
      const labels = options.map(({ label }) => label);
      const answer = await this.#host.answer({ question, options: labels });
      if (answer === undefined) {
        this.#decided.set(toolUseId, false);
        return { behavior: 'deny', message: 'Nobody can answer questions here.' };
      }
      answers.push([question, answer]);
    }
    return { behavior: 'allow', updatedInput: { ...input, answers: Object.fromEntries(answers) } };
  }
}

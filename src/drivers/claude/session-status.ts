import type { DriverHost } from '../../common/driver.ts';
import type { EvidenceGap } from '../../common/steps.ts';
import { SUB_AGENT_GAPS } from '../gaps.ts';
import { isSameModel } from '../models.ts';
import { mcpGaps, settingsGaps, toHookRun } from './extensions.ts';
import type { Message } from './protocol.ts';
import type { Start } from './start.ts';
import { toolName } from './tools.ts';

/** Follows what surrounds the agent's calls: the model that answers, hooks, MCP servers and sub-agents. */
export class SessionStatus {
  readonly #host: DriverHost;
  readonly #expectedServers: string[];
  readonly #lastingGaps: EvidenceGap[];
  readonly #busySubAgents = new Set<string>();
  #serverGaps: EvidenceGap[] = [];
  /** The name of each MCP call of this turn, by its id. */
  readonly #mcpCalls = new Map<string, string>();
  #firstModel: string | undefined;

  constructor({ servers, gaps }: Start, host: DriverHost) {
    this.#host = host;
    this.#expectedServers = servers;
    this.#lastingGaps = [...gaps];
  }

  get gaps(): EvidenceGap[] {
    return [...this.#lastingGaps, ...this.#serverGaps, ...(this.#busySubAgents.size > 0 ? SUB_AGENT_GAPS : [])];
  }

  read(message: Message): void {
    if (message.type === 'system') this.#onSystem(message);
    else if (message.type === 'control_response')
      this.#lastingGaps.push(...settingsGaps(message.response.response?.errors));
    else if (message.type === 'assistant' && !message.parent_tool_use_id) this.#noteModel(message.message.model);
    if (this.#serverGaps.length > 0 && (message.type === 'assistant' || message.type === 'user'))
      this.#noteServers(message);
  }

  #onSystem(message: Message & { type: 'system' }): void {
    switch (message.subtype) {
      case 'init':
        this.#firstModel ??= message.model;
        this.#serverGaps = mcpGaps(message, this.#expectedServers);
        return this.#mcpCalls.clear();
      case 'task_started':
        if (message.task_type?.endsWith('agent')) this.#busySubAgents.add(message.task_id);
        return;
      case 'task_notification':
        return void this.#busySubAgents.delete(message.task_id);
      case 'hook_response':
        return this.#host.emit({ type: 'hook', ...toHookRun(message) });
      case 'model_fallback':
      case 'model_refusal_fallback':
        if (message.content) this.#host.emit({ type: 'warning', message: `Claude Code: ${message.content}` });
        return this.#noteModel(message.fallback_model);
      default:
    }
  }

  /** A gateway may answer with another model too, and Claude Code says nothing of that. */
  #noteModel(model: string | undefined): void {
    if (!model || model === '<synthetic>' || !this.#firstModel || isSameModel(this.#firstModel, model)) return;
    this.#host.emit({ type: 'fallback', model });
  }

  /** A server that was still starting when the turn began is up once it has served a call. */
  #noteServers({ message: { content } }: Message & { type: 'assistant' | 'user' }): void {
    const servers = this.#serverGaps.map(({ name = '' }) => name);
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.type === 'tool_use') this.#mcpCalls.set(block.id, toolName(block.name, servers));
      const served = block.type === 'tool_result' && !block.is_error && this.#mcpCalls.get(block.tool_use_id);
      if (served) this.#serverGaps = this.#serverGaps.filter(({ name }) => !served.startsWith(`${name}/`));
    }
  }
}

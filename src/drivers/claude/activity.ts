import type { DriverHost } from '../../common/driver.ts';
import type { DriverEvent } from '../../common/events.ts';
import { outputTail } from '../output-tail.ts';
import { Commands } from './commands.ts';
import type { Permissions } from './permissions.ts';
import type { ApiUsage, Assistant, Result, StreamEvent, User } from './protocol.ts';
import { commandOf, skillOf } from './tools.ts';
import { UsageMeter } from './usage.ts';

/** Reports what the agent and its sub-agents do and use, whichever turn they do it in. */
export class Activity {
  readonly commands: Commands;
  readonly usage: UsageMeter;
  readonly #emit: (event: DriverEvent) => void;
  readonly #permissions: Permissions;
  /** The calls that run no command and have not ended, each with the skill that it asks for, if any. */
  readonly #openCalls = new Map<string, string | undefined>();
  /** A message comes once per block, each time with the usage of the whole. */
  readonly #countedMessages = new Set<string | undefined>();
  #request: ApiUsage | undefined;

  constructor(host: DriverHost, permissions: Permissions, isResumed: boolean) {
    this.#emit = event => host.emit(event);
    this.#permissions = permissions;
    this.commands = new Commands(host.launcher, this.#emit, id => permissions.wasRefused(id));
    this.usage = new UsageMeter(usage => host.emit({ type: 'usage', usage }), isResumed);
  }

  onStream({ event }: StreamEvent): void {
    if (event.type === 'message_start') this.#request = event.message.usage;
    if (event.type !== 'message_delta') return;
    this.usage.onRequest({ ...this.#request, output_tokens: event.usage?.output_tokens });
    this.#request = undefined;
  }

  onAssistant({ message, parent_tool_use_id }: Assistant): void {
    for (const block of message.content) {
      if (block.type !== 'tool_use') continue;
      this.#emit({ type: 'tool', id: block.id, name: this.#permissions.nameOf(block.name), input: block.input });
      const command = commandOf(block.name, block.input);
      if (command === undefined) this.#openCalls.set(block.id, skillOf(block.name, block.input));
      else this.commands.start(block.id, command);
    }
    // A sub-agent's requests aren't streamed.
    if (parent_tool_use_id && message.usage && !this.#countedMessages.has(message.id)) {
      this.#countedMessages.add(message.id);
      this.usage.onRequest(message.usage);
    }
  }

  onUser(message: User): void {
    const { content } = message.message;
    if (typeof content === 'string') return;
    for (const block of content) {
      if (block.type !== 'tool_result') continue;
      const { tool_use_id: id, content: parts = '', is_error: failed = false } = block;
      const text = typeof parts === 'string' ? parts : parts.flatMap(part => part.text ?? []).join('\n');
      this.commands.onResult(block, text, message);
      const skill = this.#openCalls.get(id);
      if (this.#openCalls.delete(id)) this.#emit({ type: 'tool_result', id, ok: !failed, result: outputTail(text) });
      if (skill !== undefined && !failed) this.#emit({ type: 'skill', name: skill });
    }
  }

  onResult(result: Result): void {
    for (const { tool_name, tool_use_id, tool_input = {} } of result.permission_denials ?? []) {
      this.commands.refuse(tool_use_id);
      if (this.#permissions.wasRefused(tool_use_id)) continue;
      const action = commandOf(tool_name, tool_input) ?? this.#permissions.nameOf(tool_name);
      this.#emit({ type: 'warning', message: `Claude Code denied this call without asking the flow: ${action}` });
    }
    this.usage.onResult(result);
  }
}

import { resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { DriverHost } from '../../common/driver.ts';
import { isPlainObject } from '../../common/json.ts';
import type { ApprovalRequest, Decision } from '../../common/steps.ts';
import { OUTPUT_TAIL, outputTail } from '../output-tail.ts';
import { rawResultOf, terminalOf, toolNameOf } from './extensions.ts';

const EDITS = new Set(['edit', 'delete', 'move']);
const SUBAGENT_KEYS = ['subagent_type', 'agent_type', 'agent_name'];

/** One tool call, put together from its updates, and reported once. */
export class ToolCall {
  decision: Decision | undefined;
  readonly #host: DriverHost;
  readonly #cwd: string;
  #fields: ToolCallUpdate;
  #output = '';
  #exitCode: number | null | undefined;
  #state: 'new' | 'announced' | 'ended' = 'new';
  readonly #startedAt = Date.now();

  constructor(host: DriverHost, cwd: string, first: Pick<ToolCallUpdate, 'toolCallId' | 'name'>) {
    this.#host = host;
    this.#cwd = cwd;
    this.#fields = first;
  }

  get isCompleted(): boolean {
    return this.#fields.status === 'completed';
  }

  update(update: ToolCallUpdate): void {
    if (this.#state === 'ended') return;
    // A request for permission may give the input in another shape than the call itself.
    const rawInput = isPlainObject(update.rawInput) ? { ...this.#input, ...update.rawInput } : update.rawInput;
    const given = Object.entries({ ...update, rawInput, name: toolNameOf(update) });
    Object.assign(this.#fields, Object.fromEntries(given.filter(([, value]) => value !== null && value !== undefined)));
    const terminal = terminalOf(update);
    this.#output += terminal.output;
    if (this.#output.length > 2 * OUTPUT_TAIL) this.#output = outputTail(this.#output);
    this.#exitCode ??= terminal.exitCode;

    const { status } = this.#fields;
    if (status === 'completed' || status === 'failed') this.end();
    // A pending call's input may still be on its way.
    else if (status === 'in_progress' && Object.keys(this.#input).length > 0) this.#announce();
  }

  /** The call as something to approve. */
  get action(): ApprovalRequest {
    const { kind, title, rawInput, locations, content } = this.#fields;
    const tool = this.#name;
    const command = this.#command;
    if (command !== undefined) return { kind: 'command', summary: command, command, tool, input: rawInput };
    if (!EDITS.has(kind ?? '')) return { kind: 'tool', summary: title ?? tool, tool, input: rawInput };
    const named = [...(locations ?? []), ...(content ?? []).filter(part => part.type === 'diff')];
    const paths = [...new Set(named.map(({ path }) => resolve(this.#cwd, path)))];
    return { kind: 'edit', summary: `Edit ${paths.join(', ') || title}`, paths, tool, input: rawInput };
  }

  /** Also for a call that is still running when the turn ends. */
  end(): void {
    if (this.#state === 'ended') return;
    this.#announce();
    this.#state = 'ended';
    const { toolCallId: id, kind, status, locations, rawOutput } = this.#fields;
    const command = this.#command;
    const isRefused = this.decision === 'deny';
    const running = !isRefused && status !== 'completed' && status !== 'failed';
    const output = outputTail(this.#wholeOutput);
    if (command === undefined) {
      if (!running) this.#host.emit({ type: 'tool_result', id, ok: this.isCompleted && !isRefused, result: output });
    } else if (isRefused) {
      this.#host.emit({ type: 'command', id, command, exitCode: null, output: '', refused: true });
    } else {
      const exitCode = this.#exitCode ?? rawResultOf(rawOutput).exitCode ?? null;
      this.#host.emit({ type: 'command', id, command, exitCode, output, ...(running && { running }) });
    }
    if (SUBAGENT_KEYS.some(key => key in this.#input) && !isRefused) {
      const reason = 'the agent started a sub-agent, whose calls ACP does not report';
      for (const of of ['commands', 'tools'] as const) this.#host.emit({ type: 'gap', of, reason });
    }
    if (!EDITS.has(kind ?? '')) this.#fields = { toolCallId: id, kind, status, locations };
    this.#output = '';
  }

  #announce(): void {
    if (this.#state !== 'new') return;
    this.#state = 'announced';
    const { toolCallId: id, rawInput, title, locations } = this.#fields;
    const input = (this.#mcpName ? this.#input.arguments : rawInput) ?? { title, ...(locations && { locations }) };
    this.#host.emit({ type: 'tool', id, at: this.#startedAt, name: this.#name, input });
  }

  get #input(): Record<string, unknown> {
    return isPlainObject(this.#fields.rawInput) ? this.#fields.rawInput : {};
  }

  get #mcpName(): string | undefined {
    const { server, tool } = this.#input;
    return typeof server === 'string' && typeof tool === 'string' ? `${server}/${tool}` : undefined;
  }

  get #name(): string {
    const { name, kind, title } = this.#fields;
    return this.#mcpName ?? name?.replace(/^mcp__(.+?)__/, '$1/') ?? title ?? kind ?? 'unknown';
  }

  /** An agent may show a command as a read or a search. It then still has an exit code, and its title is the command. */
  get #command(): string | undefined {
    const { kind, title, rawOutput } = this.#fields;
    if (this.#mcpName || (kind !== 'execute' && rawResultOf(rawOutput).exitCode === undefined)) return undefined;
    const { command } = this.#input;
    if (Array.isArray(command)) return command.join(' ');
    return typeof command === 'string' ? command : (title ?? '');
  }

  get #wholeOutput(): string {
    const { content, rawOutput } = this.#fields;
    const texts = content?.map(part =>
      part.type === 'content' && part.content.type === 'text' ? part.content.text : '',
    );
    const { exitCode, output } = rawResultOf(rawOutput);
    // Beside an exit code, the raw output is what the command printed, and the content a text about it.
    return this.#output || (exitCode === undefined ? texts?.join('') || output : (output ?? texts?.join(''))) || '';
  }
}

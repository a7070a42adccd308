import { resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { DriverHost } from '../../shared/driver.ts';
import { isPlainObject } from '../../shared/json.ts';
import type { ApprovalRequest, Decision } from '../../shared/steps.ts';
import { OUTPUT_TAIL, outputTail } from '../output-tail.ts';
import { terminalOf } from './extensions.ts';

const EDITS = new Set(['edit', 'delete', 'move']);

/** One tool call, put together from its updates, and reported once. */
export class ToolCall {
  decision: Decision | undefined;
  readonly #host: DriverHost;
  readonly #cwd: string;
  #fields: Partial<ToolCallUpdate> = {};
  #output = '';
  #exitCode: number | null | undefined;
  #state: 'new' | 'announced' | 'ended' = 'new';

  constructor(host: DriverHost, cwd: string) {
    this.#host = host;
    this.#cwd = cwd;
  }

  get isCompleted(): boolean {
    return this.#fields.status === 'completed';
  }

  update(update: ToolCallUpdate): void {
    if (this.#state === 'ended') return;
    Object.assign(this.#fields, Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null)));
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
    const command = this.#command;
    if (command !== undefined) {
      const result =
        this.decision === 'deny'
          ? { exitCode: null, output: '', refused: true }
          : { exitCode: this.#exitCode ?? this.#rawExitCode ?? null, output: outputTail(this.#wholeOutput) };
      this.#host.emit({ type: 'command', command, ...result });
    }
    const { kind, status, locations } = this.#fields;
    if (!EDITS.has(kind ?? '')) this.#fields = { kind, status, locations };
    this.#output = '';
  }

  #announce(): void {
    if (this.#state !== 'new') return;
    this.#state = 'announced';
    const { rawInput, title, locations } = this.#fields;
    const input = this.#mcpName ? this.#input.arguments : rawInput;
    this.#host.emit({ type: 'tool', name: this.#name, input: input ?? { title, ...(locations && { locations }) } });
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

  /** An agent may show a command as a read or a search. Then only its exit code gives it away, and the title names it. */
  get #command(): string | undefined {
    if (this.#mcpName || (this.#fields.kind !== 'execute' && this.#rawExitCode === undefined)) return undefined;
    const { command } = this.#input;
    if (Array.isArray(command)) return command.join(' ');
    return typeof command === 'string' ? command : (this.#fields.title ?? '');
  }

  get #rawExitCode(): number | undefined {
    const { rawOutput } = this.#fields;
    const code = isPlainObject(rawOutput) ? (rawOutput.exit_code ?? rawOutput.exitCode) : undefined;
    return typeof code === 'number' ? code : undefined;
  }

  get #wholeOutput(): string {
    const { content, rawOutput } = this.#fields;
    const texts = content?.map(part =>
      part.type === 'content' && part.content.type === 'text' ? part.content.text : '',
    );
    const raw = isPlainObject(rawOutput)
      ? (rawOutput.formatted_output ?? rawOutput.output ?? rawOutput.stdout)
      : rawOutput;
    return this.#output || texts?.join('') || (typeof raw === 'string' ? raw : '');
  }
}

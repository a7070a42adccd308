import type { DriverEvent } from '../../shared/events.ts';
import type { CommandRecord, ToolRecord } from '../../shared/steps.ts';
import { OUTPUT_TAIL, outputTail } from '../output-tail.ts';
import type { CommandItem, Item, RawCall, RawItem } from './protocol.ts';
import { unwrapShell } from './shell.ts';

const SHELL_TOOL = 'exec_command';
const BLOCKED = /read-only file system|permission denied|operation not permitted/i;
const LITERAL_COMMAND = /\bcmd["']?\s*:\s*(?:("[^"\\\n]*(?:\\.[^"\\\n]*)*")|'([^'\\\n]*)'|`([^`\\$]*)`)/g;

/**
 * Turns one turn's items into tool and command events.
 * Codex makes no item for a command that its sandbox or a rule stopped, so those come from the model's raw calls.
 */
export class Activity {
  /** Tool calls that have begun and not ended, for the approval requests that refer to them. */
  readonly open = new Map<string, Item>();
  readonly #emit: (event: DriverEvent) => void;
  readonly #reported = new Set<string>();
  readonly #running = new Map<string, CommandRecord>();
  readonly #commands = new Set<string>();
  readonly #rawCalls = new Map<string, RawCall>();

  constructor(emit: (event: DriverEvent) => void) {
    this.#emit = emit;
  }

  /** Says whether the item is a tool call. */
  started(item: Item): boolean {
    const tool = toolOf(item);
    if (!tool) return false;
    if (this.#reported.has(item.id)) return true;
    this.#reported.add(item.id);
    this.open.set(item.id, item);
    this.#emit({ type: 'tool', ...tool });
    if (item.type === 'commandExecution') {
      const command = unwrapShell(item.command);
      this.#commands.add(command);
      this.#running.set(item.id, { command, exitCode: null, output: '' });
    }
    return true;
  }

  output(itemId: string, delta: string): void {
    const command = this.#running.get(itemId);
    if (!command) return;
    command.output += delta;
    // Cutting copies the text, so it isn't done for each delta.
    if (command.output.length > 4 * OUTPUT_TAIL) command.output = outputTail(command.output);
  }

  completed(item: Item): void {
    this.started(item);
    this.open.delete(item.id);
    if (item.type === 'commandExecution') this.#endCommand(item);
  }

  /** Codex sends no end for a command whose refusal is followed at once by an interrupt. */
  refused(itemId: string): void {
    const command = this.#running.get(itemId);
    if (command) command.refused = true;
  }

  raw(item: RawItem): void {
    if (item.type === 'function_call' || item.type === 'custom_tool_call') this.#rawCalls.set(item.call_id, item);
    if (item.type !== 'function_call_output' && item.type !== 'custom_tool_call_output') return;
    const call = this.#rawCalls.get(item.call_id);
    this.#rawCalls.delete(item.call_id);
    const output = typeof item.output === 'string' ? item.output : item.output.map(part => part.text ?? '').join('');
    if (call) this.#reportRaw(call, output);
  }

  /** Reports what has not ended by the end of the turn. */
  finish(): void {
    for (const call of this.#rawCalls.values()) this.#reportRaw(call, '');
    for (const command of this.#running.values()) {
      this.#emit({ type: 'command', ...command, output: outputTail(command.output) });
    }
    this.#rawCalls.clear();
    this.#running.clear();
  }

  #endCommand({ id, status, exitCode, aggregatedOutput }: CommandItem): void {
    const command = this.#running.get(id);
    if (!command) return;
    this.#running.delete(id);
    const output = outputTail(aggregatedOutput ?? command.output);
    if (status === 'declined') this.#emit({ type: 'command', ...command, refused: true });
    else this.#emit({ type: 'command', command: command.command, exitCode: exitCode ?? null, output });
  }

  #reportRaw(call: RawCall, output: string): void {
    if (this.#reported.has(call.call_id) || output.startsWith('unsupported call')) return;
    this.#reported.add(call.call_id);
    const input = call.type === 'function_call' ? parseArguments(call.arguments) : call.input;
    const server = /^mcp__(.+?)_*$/.exec(call.namespace ?? '')?.[1];
    this.#emit({ type: 'tool', name: server ? `${server}/${call.name}` : call.name, input });

    const command = (input as { cmd?: unknown } | null)?.cmd;
    if (call.name === SHELL_TOOL && !server && typeof command === 'string') {
      this.#emit({ type: 'command', command, ...readResult(output) });
    } else if (call.name === 'exec' && typeof input === 'string' && BLOCKED.test(output)) {
      // Some models call their tools from JavaScript, where only the source tells which command was blocked.
      for (const blocked of literalCommands(input).filter(each => !this.#commands.has(each))) {
        this.#emit({ type: 'command', command: blocked, exitCode: null, output: outputTail(output) });
      }
    }
  }
}

function toolOf(item: Item): ToolRecord | undefined {
  switch (item.type) {
    case 'commandExecution':
      return { name: SHELL_TOOL, input: { cmd: unwrapShell(item.command) } };
    case 'fileChange':
      return { name: 'apply_patch', input: { changes: item.changes } };
    case 'mcpToolCall':
      return { name: `${item.server}/${item.tool}`, input: item.arguments };
    case 'webSearch':
      return { name: 'web_search', input: { query: item.query } };
    case 'imageView':
      return { name: 'view_image', input: { path: item.path } };
    case 'collabAgentToolCall':
      return { name: item.tool.replace(/[A-Z]/g, '_$&').toLowerCase(), input: { prompt: item.prompt } };
    default:
      return undefined;
  }
}

/** Reads what the shell tool told the model. */
function readResult(text: string): Omit<CommandRecord, 'command'> {
  const header = /^Process exited with code (-?\d+)\n(?:.*\n)*?Output:\n/m.exec(text);
  if (header) return { exitCode: Number(header[1]), output: outputTail(text.slice(header.index + header[0].length)) };
  return { exitCode: null, output: outputTail(text), ...(/\breject/i.test(text) && { refused: true }) };
}

function literalCommands(source: string): string[] {
  return Array.from(source.matchAll(LITERAL_COMMAND), ([, json, single, template]) =>
    String(json ? parseArguments(json) : (single ?? template)),
  );
}

function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

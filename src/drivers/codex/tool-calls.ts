// One call can show in three forms: as the model's raw call, as the input of our hook, and as an item.
import { tryParseJson } from '../../common/json.ts';
import type { ToolRecord } from '../../common/steps.ts';
import type { HookInput, Item, RawCall } from './protocol.ts';
import { textOfResult } from './results.ts';
import { unwrapShell } from './shell.ts';

export type Tool = Pick<ToolRecord, 'name' | 'input'> & { command?: string };

const SHELL_TOOL = 'exec_command';

export function toolOfItem(item: Item): Tool | undefined {
  switch (item.type) {
    case 'commandExecution':
      return shellCall(unwrapShell(item.command));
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

export function toolOfRawCall(call: RawCall): Tool {
  const input = call.type === 'function_call' ? (tryParseJson(call.arguments) ?? call.arguments) : call.input;
  const server = /^mcp__(.+?)_*$/.exec(call.namespace ?? '')?.[1];
  if (server) return { name: `${server}/${call.name}`, input };
  const command = (input as { cmd?: unknown } | null)?.cmd;
  return { name: call.name, input, ...(call.name === SHELL_TOOL && typeof command === 'string' && { command }) };
}

export function toolOfHook({ tool_name: name, tool_input: input }: HookInput): Tool {
  const command = (input as { command?: unknown } | null)?.command;
  if (name === 'Bash' && typeof command === 'string') return shellCall(command);
  return { name: name.replace(/^mcp__(.+?)__/, '$1/'), input };
}

/** How an item that is no command ended. */
export function outcomeOfItem(item: Item): { ok: boolean; result: string } {
  const ok = !('status' in item) || item.status === 'completed';
  return { ok, result: item.type === 'mcpToolCall' ? (item.error?.message ?? textOfResult(item.result)) : '' };
}

function shellCall(command: string): Tool {
  return { name: SHELL_TOOL, input: { cmd: command }, command };
}

import { resolve } from 'node:path';
import type { ApprovalRequest } from '../../common/steps.ts';
import type { ToolInput } from './protocol.ts';

const SHELL_TOOLS = new Set(['Bash', 'PowerShell', 'Monitor']);
const EDIT_TOOLS = new Set(['Write', 'Edit', 'MultiEdit', 'NotebookEdit']);

/** The command that a tool call runs, if it runs one. */
export function commandOf(tool: string, input: ToolInput): string | undefined {
  return SHELL_TOOLS.has(tool) && typeof input.command === 'string' ? input.command : undefined;
}

/** The skill that a tool call asks for, if it asks for one. */
export function skillOf(tool: string, input: ToolInput): string | undefined {
  return tool === 'Skill' && typeof input.skill === 'string' ? input.skill.trim().replace(/^\//, '') : undefined;
}

/** `server/tool` for an MCP tool. Claude Code writes `mcp__server__tool`, with `_` for a server's odd characters. */
export function toolName(tool: string, servers: readonly string[]): string {
  for (const server of servers) {
    const prefix = `mcp__${server.replace(/[^\w-]/g, '_')}__`;
    if (tool.startsWith(prefix)) return `${server}/${tool.slice(prefix.length)}`;
  }
  return tool.replace(/^mcp__(.+?)__/, '$1/');
}

/** What a tool call would do. `tool` is the name from `toolName`. */
export function actionOf(tool: string, input: ToolInput, cwd: string): ApprovalRequest {
  const command = commandOf(tool, input);
  if (command !== undefined) return { kind: 'command', summary: command, command, tool, input };
  const file = input.file_path ?? input.notebook_path;
  if (EDIT_TOOLS.has(tool) && typeof file === 'string') {
    const path = resolve(cwd, file);
    return { kind: 'edit', summary: `${tool} ${path}`, paths: [path], tool, input };
  }
  const target = file ?? input.url;
  return { kind: 'tool', summary: typeof target === 'string' ? `${tool} ${target}` : tool, tool, input };
}

import { randomUUID } from 'node:crypto';
import type { CheckedReply } from './script.ts';

/** One text of a conversation. Roles other than `user`, `assistant` and `tool` are instructions. */
export interface Entry {
  role: string;
  text: string;
}

export interface StreamEvent {
  type?: string;
  [field: string]: unknown;
}

/** How one model API words a conversation and a reply. */
export interface Dialect<Body = never> {
  api: 'responses' | 'messages' | 'chat' | 'gemini';
  /** Ends a stream. */
  lastLine?: string;
  entries(body: Body): Entry[];
  whole(reply: CheckedReply, body: Body): object;
  stream(reply: CheckedReply, body: Body): Iterable<StreamEvent>;
}

export type Content<Block = { text?: string }> = string | Block[] | undefined;

export function textOf(content: Content): string {
  return typeof content === 'string' ? content : (content ?? []).map(block => block.text ?? '').join('');
}

export interface ToolSpec {
  name: string;
}

/** The tool that a reply calls. A command goes to the shell tool among those that the agent offers. */
export function callOf(reply: CheckedReply, tools: readonly ToolSpec[]): { name: string; input: unknown } | undefined {
  if (reply.exec === undefined)
    return reply.tool === undefined ? undefined : { name: reply.tool, input: reply.input ?? {} };
  const name = tools.find(tool => tool.name === 'bash' || tool.name === 'run_shell_command')?.name;
  // Copilot requires a description.
  return name
    ? { name, input: { command: reply.exec, description: 'Run a command' } }
    : { name: 'Bash', input: { command: reply.exec } };
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}

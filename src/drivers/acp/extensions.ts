// What agents say outside the stable protocol. Each of these may be absent.
import type { PromptResponse } from '@agentclientprotocol/sdk';
import type { Usage } from '../../shared/steps.ts';

interface Extended {
  _meta?: Record<string, unknown> | null;
}

interface Meta {
  terminal_output?: { data?: string };
  terminal_output_delta?: { data?: string };
  terminal_input?: unknown;
  mcp_output_delta?: unknown;
  terminal_exit?: { exit_code?: number | null };
  codex?: {
    threadStatus?: { type?: string };
    error?: { message?: string; additionalDetails?: string | null; willRetry?: boolean };
  };
}

const metaOf = ({ _meta }: Extended): Meta => _meta ?? {};

/** Asks for each command's output and exit code, by Zed's convention. */
export const CLIENT_META = { terminal_output: true };

export function carriesOutput(update: Extended): boolean {
  const meta = metaOf(update);
  return Boolean(meta.terminal_output ?? meta.terminal_output_delta ?? meta.terminal_input ?? meta.mcp_output_delta);
}

export function terminalOf(update: Extended): { output: string; exitCode?: number | null } {
  const { terminal_output, terminal_output_delta, terminal_exit } = metaOf(update);
  return { output: (terminal_output ?? terminal_output_delta)?.data ?? '', exitCode: terminal_exit?.exit_code };
}

/** codex-acp sends a failed turn's error as its answer, and ends the turn as usual. This is the only sign. */
export function signalsFailure(update: Extended): boolean {
  return metaOf(update).codex?.threadStatus?.type === 'systemError';
}

export function retryOf(update: Extended): string | undefined {
  const error = metaOf(update).codex?.error;
  return error?.willRetry ? (error.additionalDetails ?? error.message) : undefined;
}

type Counts = Partial<Record<`${'total' | 'input' | 'output' | 'cachedRead' | 'cachedWrite'}Tokens`, number | null>>;

/** A turn's tokens. */
export function usageOf(response: PromptResponse & { usage?: Counts | null }): Usage | undefined {
  const { totalTokens, inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens } = response.usage ?? {};
  if (typeof inputTokens !== 'number' || typeof outputTokens !== 'number') return undefined;
  const cachedInputTokens = cachedReadTokens ?? 0;
  const withCached = inputTokens + cachedInputTokens + (cachedWriteTokens ?? 0);
  // Agents differ on whether the input includes what was cached, and the total tells.
  const includesCached = withCached + outputTokens > (totalTokens ?? Infinity);
  return { inputTokens: includesCached ? inputTokens : withCached, cachedInputTokens, outputTokens };
}

// What agents say outside the stable protocol. Each of these may be absent.
import { isPlainObject } from '../../common/json.ts';
import type { Usage } from '../../common/steps.ts';

interface Extended {
  _meta?: Record<string, unknown> | null;
}

type Counts = Partial<Record<`${'total' | 'input' | 'output' | 'cachedRead' | 'cachedWrite'}Tokens`, number | null>>;

interface Meta {
  toolName?: string;
  /** Qwen Code's tokens for one model request. */
  usage?: Counts;
  quota?: { model_usage?: { model?: string; token_count?: { outputTokens?: number; output_tokens?: number } }[] };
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

export function toolNameOf(call: Extended & { name?: string | null }): string | undefined {
  return call.name ?? metaOf(call).toolName;
}

/** Each agent puts a command's exit code and output elsewhere in `rawOutput`. */
export function rawResultOf(rawOutput: unknown): { exitCode?: number; output?: string } {
  if (!isPlainObject(rawOutput)) return { output: typeof rawOutput === 'string' ? rawOutput : undefined };
  const places = [rawOutput, rawOutput.metadata, rawOutput.contents].flat().filter(isPlainObject);
  const valuesOf = (...keys: string[]): unknown[] => places.flatMap(place => keys.map(key => place[key]));
  const texts = valuesOf('formatted_output', 'output', 'stdout', 'content');
  return {
    exitCode: valuesOf('exit_code', 'exitCode', 'exit').find(code => typeof code === 'number'),
    output: texts.find(text => typeof text === 'string')?.replace(/\n?<shellId: .* exit code -?\d+>$/, ''),
  };
}

/** The model that wrote most of a turn, where the agent says so. */
export function modelOf(response: Extended): string | undefined {
  const used = (metaOf(response).quota?.model_usage ?? []).map(({ model, token_count: count }) => ({
    model,
    tokens: count?.outputTokens ?? count?.output_tokens ?? 0,
  }));
  return used.sort((a, b) => b.tokens - a.tokens)[0]?.model;
}

/** The tokens in a prompt's response, or in a piece of the answer. */
export function usageOf(message: Extended & { usage?: Counts | null }): Usage | undefined {
  const { totalTokens, inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens } =
    message.usage ?? metaOf(message).usage ?? {};
  if (typeof inputTokens !== 'number' || typeof outputTokens !== 'number') return undefined;
  const cachedInputTokens = cachedReadTokens ?? 0;
  const withCached = inputTokens + cachedInputTokens + (cachedWriteTokens ?? 0);
  // Agents differ on whether the input includes what was cached, and the total tells.
  const includesCached = withCached + outputTokens > (totalTokens ?? Infinity);
  return { inputTokens: includesCached ? inputTokens : withCached, cachedInputTokens, outputTokens };
}

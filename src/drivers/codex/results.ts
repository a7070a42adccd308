// Reads what Codex's tools tell the model.
import { isPlainObject, tryParseJson } from '../../common/json.ts';

export interface CommandEnd {
  exitCode: number | null;
  output: string;
  refused?: boolean;
}

/** The result of a direct call of the shell tool. */
export function directResult(text: string): CommandEnd {
  const header = /^Process exited with code (-?\d+)\n(?:.*\n)*?Output:\n/m.exec(text);
  if (header) return { exitCode: Number(header[1]), output: text.slice(header.index + header[0].length) };
  return { exitCode: null, output: text, ...(isRejection(text) && { refused: true }) };
}

/** The result of the shell tool, where a model's JavaScript printed the whole of it. */
export function printedResult(text: string): CommandEnd | undefined {
  const result = text.startsWith('{') ? tryParseJson(text) : undefined;
  if (!isPlainObject(result) || typeof result.exit_code !== 'number' || typeof result.output !== 'string')
    return undefined;
  return { exitCode: result.exit_code, output: result.output };
}

export function isRejection(text: string): boolean {
  return /\breject/i.test(text);
}

/** The text of an MCP result, or of any other. */
export function textOfResult(result: unknown): string {
  if (typeof result === 'string') return result;
  const parts: unknown = isPlainObject(result) ? result.content : result;
  const texts = Array.isArray(parts) ? parts.flatMap((part: { text?: string } | null) => part?.text ?? []) : [];
  return texts.length > 0 ? texts.join('\n') : (JSON.stringify(result ?? undefined) ?? '');
}

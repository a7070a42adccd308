// What a failed test's errors show.
import { relativePath } from '../../src/common/paths.ts';
import type { SourceLocation } from '../../src/common/report.ts';
import type { StepRecord } from '../../src/common/steps.ts';
import { parseStack, withoutOwnFrames } from '../../src/flow/call-site.ts';
import type { Masker } from '../../src/common/secrets/index.ts';
import { truncate } from '../../src/common/text/format.ts';
import { plainText } from '../../src/common/text/plain.ts';
import type { TestError } from '../protocol.ts';

/** Fields of our own errors that Vitest would print a second time. */
const SAID_IN_MESSAGE = ['step', 'runDir', 'issues', 'answers', 'answer', 'stdout', 'stderr', 'exitCode'];
const EXCERPT_LENGTH = 1200;
const EXCERPT_LINES = 15;

/** Makes an error fit to print, in place. `expect` puts the true answer into its message, its diff and its fields. */
export function cleanError(error: TestError, masker: Masker): void {
  if (typeof error !== 'object' || error === null) return;
  const fields = error as unknown as Record<string, unknown>;
  const { diff } = fields;
  if ('runDir' in fields) for (const key of SAID_IN_MESSAGE) delete fields[key];
  if (typeof error.stack === 'string') error.stack = withoutOwnFrames(error.stack);
  cleanStrings(fields, text => masker.text(plainText(text)), new Set());
  // Vitest colours a diff. That stays, unless it has split a secret or there is more to remove than colours.
  // oxlint-disable-next-line no-control-regex
  if (typeof diff === 'string' && fields.diff === diff.replace(/\x1b\[\d+m/g, '')) fields.diff = diff;
}

function cleanStrings(fields: Record<string, unknown>, clean: (text: string) => string, seen: Set<unknown>): void {
  seen.add(fields);
  for (const [key, value] of Object.entries(fields)) {
    if (typeof value === 'string') fields[key] = clean(value);
    else if (typeof value === 'object' && value && !seen.has(value)) cleanStrings(value as typeof fields, clean, seen);
  }
}

/** Adds the step's prompt and answer, and where to read on, to an error's message. `step` is masked. */
export function addContext(
  error: TestError,
  step: StepRecord | undefined,
  places: Record<string, string | undefined>,
): void {
  const isTurn = step !== undefined && step.attempts.length > 0;
  const rows = {
    Prompt: isTurn ? excerpt(step.prompt) : undefined,
    Answer: isTurn && step.text !== undefined ? excerpt(step.text) || '(empty)' : undefined,
    ...places,
  };
  const lines = Object.entries(rows).flatMap(([label, text]) =>
    text === undefined
      ? []
      : text.split('\n').map((line, index) => `  ${(index === 0 ? label : '').padEnd(9)} │ ${line}`),
  );
  if (lines.length === 0 || typeof error.message !== 'string') return;
  const message = `${error.message}\n\n${lines.join('\n')}\n`;
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
}

/** The line of the flow file, or failing that of any file of the project, that an error comes from. */
export function locate({ stack }: { stack?: string }, filepath: string, root: string): SourceLocation | undefined {
  const places = parseStack(stack).flatMap(frame => frame.place ?? []);
  const place =
    places.find(({ file }) => file === filepath) ?? places.find(({ file }) => !file.includes('node_modules'));
  return place && { ...place, file: relativePath(root, place.file) };
}

function excerpt(text: string): string {
  const lines = plainText(truncate(text.trim(), EXCERPT_LENGTH)).split('\n');
  return lines.length > EXCERPT_LINES ? [...lines.slice(0, EXCERPT_LINES), '…'].join('\n') : lines.join('\n');
}

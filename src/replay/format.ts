// A recording as it is stored. It may come from anyone's pull request, so every field is checked.
import { z } from 'zod';
import { PROVIDER_FAULTS } from '../common/faults.ts';

export const FORMAT = 1;

/** Several lines are stored as a list, which a diff shows line by line and no checkout's line endings change. */
const text = z.codec(z.union([z.string(), z.array(z.string())]), z.string(), {
  decode: stored => (typeof stored === 'string' ? stored : stored.join('\n')),
  encode: value => (value.includes('\n') ? value.split('\n') : value),
});
const amount = z.number().nonnegative();
const strings = z.array(z.string());
const hashes = z.record(z.string(), z.string());
const options = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), strings]));

const approvalRequest = z.strictObject({
  kind: z.enum(['command', 'edit', 'tool']),
  summary: z.string(),
  command: z.string().optional(),
  paths: strings.optional(),
  tool: z.string().optional(),
  input: z.unknown().optional(),
  reason: z.string().optional(),
});

/** Older recordings have neither. */
const call = { id: z.string().optional(), at: z.number().optional() };

const event = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text }),
  z.strictObject({ type: z.literal('tool'), ...call, name: z.string(), input: z.unknown().optional() }),
  z.strictObject({ type: z.literal('tool_result'), ...call, id: z.string(), ok: z.boolean().optional(), result: text }),
  z.strictObject({
    type: z.literal('command'),
    ...call,
    command: text,
    exitCode: z.number().nullable(),
    output: text,
    refused: z.boolean().optional(),
    running: z.boolean().optional(),
    ok: z.boolean().optional(),
  }),
  z.strictObject({ type: z.literal('skill'), name: z.string(), path: z.string().optional() }),
  z.strictObject({
    type: z.literal('hook'),
    event: z.string(),
    decision: z.enum(['allow', 'block', 'failed']),
    message: text.optional(),
  }),
  z.strictObject({
    type: z.literal('gap'),
    of: z.enum(['commands', 'tools', 'skills', 'hooks']),
    reason: text,
    name: z.string().optional(),
  }),
  z.strictObject({ type: z.literal('fallback'), model: z.string() }),
  z.strictObject({ type: z.literal('approval'), request: approvalRequest, decision: z.enum(['allow', 'deny']) }),
  z.strictObject({ type: z.literal('question'), question: text, options: strings, answer: text.optional() }),
  z.strictObject({ type: z.literal('refused'), request: z.string() }),
]);

const path = z.string();
const mode = z
  .string()
  .regex(/^[0-7]{3}$/)
  .optional();
const change = z.discriminatedUnion('type', [
  z.strictObject({ path, type: z.literal('text'), mode, text }),
  z.strictObject({ path, type: z.literal('binary'), mode, base64: z.base64() }),
  z.strictObject({ path, type: z.literal('link'), target: z.string() }),
  z.strictObject({ path, type: z.literal(['folder', 'deleted']) }),
]);

const error = z.strictObject({
  name: z.enum(['ProviderError', 'AgentTimeoutError', 'AgentProcessError', 'ProtocolError']),
  message: text,
  fault: z.enum(PROVIDER_FAULTS).optional(),
});

const turn = z
  .strictObject({
    /** What the flow itself changed since the turn before. */
    before: hashes.optional(),
    prompt: text,
    events: z.array(event).optional(),
    changes: z.array(change).optional(),
    usage: z
      .strictObject({ inputTokens: amount, cachedInputTokens: amount, outputTokens: amount, usd: amount.optional() })
      .optional(),
    answer: text.optional(),
    error: error.optional(),
    /** The name of the error with which the flow's side ended the turn. */
    interrupted: z.string().optional(),
  })
  .refine(
    ends => [ends.answer, ends.error, ends.interrupted].filter(end => end !== undefined).length === 1,
    'a turn ends in one of answer, error and interrupted',
  );

const step = z.strictObject({
  /** The test that took it. Absent in a script or a hook. */
  flow: z.string().optional(),
  name: z.string(),
  /** The options of the judge that took it. */
  judge: options.optional(),
  /** The variables that named the judge's model. */
  local: hashes.optional(),
  idleTimeoutMs: amount.optional(),
  /** The limit that it ran into. */
  timeoutMs: amount.optional(),
  durationMs: amount,
  /** The prompt, and then each correction. */
  turns: z.array(turn),
});

const fingerprint = z.strictObject({
  options,
  files: hashes,
  /** The box, links to folders, and the files that `setup` and `PATH` name. Absent in older recordings, like `local`. */
  tools: hashes.optional(),
  /** What a checkout lacks: git-ignored instruction files, and `$VARIABLES` that name a model. */
  local: hashes.optional(),
});

const trial = z.strictObject({
  /** The trial's own fingerprint, where it differs from the recording's. */
  terms: fingerprint.optional(),
  agent: z.object({ version: z.string(), model: z.string(), unavoidableInstructions: strings }).partial().optional(),
  /** Skills and hooks were tracked. Absent in older recordings, where they are unknown. */
  skillsAndHooks: z.literal(true).optional(),
  steps: z.array(step),
});

const recording = z.strictObject({
  format: z.literal(FORMAT),
  name: z.string(),
  date: z.iso.datetime(),
  /** A hash of the script, for a conversation that can't start again. */
  source: z.string().optional(),
  ...fingerprint.shape,
  /** `null` for a trial that never began this conversation. */
  trials: z.array(trial.nullable()),
});

export type Recording = z.output<typeof recording>;
/** What must be the same before the first step for a recording to fit. */
export type Fingerprint = z.output<typeof fingerprint>;
export type Options = Fingerprint['options'];
export type Hashes = Fingerprint['files'];
export type RecordedTrial = z.output<typeof trial>;
export type RecordedStep = z.output<typeof step>;
export type RecordedTurn = z.output<typeof turn>;
export type RecordedEvent = z.output<typeof event>;
export type RecordedChange = z.output<typeof change>;
export type RecordedError = z.output<typeof error>;

export function isRecordedError(name: string): name is RecordedError['name'] {
  return error.shape.name.safeParse(name).success;
}

/** Throws an error that says what is wrong with the text. */
export function parseRecording(json: string): Recording {
  const data = JSON.parse(json.replace(/^\uFEFF/, '')) as { format?: unknown } | null;
  if (typeof data?.format === 'number' && data.format !== FORMAT) {
    throw new Error(`it has format ${data.format}, and this version of agenttaskflow reads format ${FORMAT}`);
  }
  const result = recording.safeParse(data);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Error(`${issue!.path.join('.') || 'its content'}: ${issue!.message}`);
}

export function formatRecording(value: Recording): string {
  return `${JSON.stringify(z.encode(recording, value), undefined, 2)}\n`;
}

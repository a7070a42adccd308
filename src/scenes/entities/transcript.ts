import { randomUUID } from 'node:crypto';
import { tryParseJson } from '../../common/json.ts';
import { SceneError } from '../values/errors.ts';
import type { CallScope } from '../values/scope.ts';
import type { Message } from '../values/types.ts';
import { assertStrings, createEntity, readFields, resolveFile, type Entity, type EntityOptions } from './entity.ts';
import { ChangeLog, type Expect } from './log.ts';

export type Transcript = Entity<Message, { append(speaker: string, text: string, expect?: Expect): Promise<Message> }>;

/** Adds a message, unless the transcript has one with its id. */
type Append = (message: Message, expect?: Expect) => Message;

const MAX_FRAME_BYTES = 1024 * 1024;
const appenders = new WeakMap<Transcript, Append>();

/** Messages in order. A role that is given a transcript adds its prompts and answers. */
export const transcript: typeof createTranscript & { encode: typeof encode; decode: typeof decode } = Object.assign(
  createTranscript,
  { encode, decode },
);

/** How a role writes, with the id of its step. `undefined` for anything but a transcript. */
export function appenderOf(target: Transcript): Append | undefined {
  return appenders.get(target);
}

function createTranscript(name: string, options: EntityOptions = {}): Transcript {
  const messages = new Map<string, Message>();
  const log = new ChangeLog(name, resolveFile(options), { encode, decode }, message =>
    messages.set(message.id, message),
  );

  const append: Append = (message, expect) => {
    log.sync();
    if (!messages.has(message.id)) log.write(Object.freeze(message), expect);
    return messages.get(message.id)!;
  };

  /** The message's id is saved first, so a call that runs again finds what it wrote, wherever it was cut off. */
  async function appendOnce(call: CallScope, speaker: string, text: string, expect?: Expect): Promise<Message> {
    assertStrings(`a message in "${name}"`, { speaker, text });
    log.sync();
    const operation = call.operation({
      kind: 'message',
      resource: name,
      identity: [speaker, text],
      counts: ({ returned }) => messages.has(returned!.output as string),
    });
    if (operation.saved) return messages.get(operation.saved.returned!.output as string)!;
    const id = randomUUID();
    operation.record(id);
    if (options.file !== undefined) await call.run.journal.flush();
    return append({ id, speaker, text }, expect);
  }

  const entity: Transcript = createEntity(
    name,
    { version: () => log.sync(), items: () => messages.values() },
    call => ({
      append: async (speaker: string, text: string, expect?: Expect) => appendOnce(call, speaker, text, expect),
    }),
  );
  appenders.set(entity, append);
  return entity;
}

/** One line, with no line feed at its end. */
function encode(message: Message): string {
  const json = JSON.stringify({ v: 1, type: 'message', message: checkMessage(message) });
  // Some line readers split at these two as well.
  return checkSize(json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029'));
}

function decode(frame: string): Message {
  const { type, message } = readFields(tryParseJson(checkSize(frame)), ['v', 'type', 'message']);
  if (type !== 'message') throw new SceneError('frame', `The frame's type is ${JSON.stringify(type)}, not "message".`);
  return Object.freeze(checkMessage(message));
}

function checkMessage(message: unknown): Message {
  const strings = ['id', 'speaker', 'text'];
  if ((message as Message | undefined)?.stepId !== undefined) strings.push('stepId');
  readFields(message, [...strings, 'stepId'], strings);
  return message as Message;
}

function checkSize(frame: string): string {
  if (Buffer.byteLength(frame) <= MAX_FRAME_BYTES) return frame;
  throw new SceneError('frame', 'The frame of a message is larger than 1 MiB. Split the message.');
}

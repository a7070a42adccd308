import { dirname, isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getCallSites } from 'node:util';
import { AgentTaskFlowError } from '../common/errors.ts';
import type { Awaitable } from '../common/steps.ts';
import { drive, type Task } from './task.ts';

const OWN_FOLDER = fileURLToPath(new URL('..', import.meta.url));
/** V8's default of 10 would be used up by our own frames and a helper or two. */
const STACK_DEPTH = 30;
const FRAME = /^\s+at (?:async )?(?:(?<name>.*?) \((?<inner>.*)\)|(?<bare>.*))$/;

export interface Frame {
  text: string;
  name: string;
  /** Absent for native functions and Node's own. */
  place?: { file: string; line: number; column: number };
}

const blamed = new WeakSet<Error>();

/** Where the user called us. Taking it is cheap, since the stack is formatted only when it is read. */
export class CallSite {
  readonly #trace: Error;

  constructor() {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = Math.max(limit, STACK_DEPTH);
    this.#trace = new Error();
    Error.stackTraceLimit = limit;
  }

  /** The stack without this package's own frames. */
  get frames(): Frame[] {
    return parseStack(this.#trace.stack).filter(frame => !isOurs(frame));
  }

  /** Makes one of our errors point at the user's line. The user's own errors already do. */
  blame<T>(error: T): T {
    if (error instanceof AgentTaskFlowError && !blamed.has(error)) {
      blamed.add(error);
      const frames = this.frames;
      const fromUser = frames.slice(
        Math.max(
          frames.findIndex(frame => frame.place),
          0,
        ),
      );
      error.stack = [`${error.name}: ${error.message}`, ...fromUser.map(frame => frame.text)].join('\n');
    }
    return error;
  }

  /** Runs a task on behalf of this call. */
  run<T>(task: Task<T>): Awaitable<T> {
    return drive(this.#blaming(task));
  }

  *#blaming<T>(task: Task<T>): Task<T> {
    try {
      return yield* task;
    } catch (error) {
      throw this.blame(error);
    }
  }
}

/** A generator's `next` and `throw` have no file, and in a flow's stack they are those of our tasks. */
function isOurs({ place, name }: Frame): boolean {
  return place ? place.file.startsWith(OWN_FOLDER) : /\.(next|throw)$/.test(name);
}

export function withoutOwnFrames(stack: string): string {
  return stack
    .split('\n')
    .filter(line => !parseStack(line).some(isOurs))
    .join('\n');
}

export function parseStack(stack = ''): Frame[] {
  return stack.split('\n').flatMap(text => {
    const groups = FRAME.exec(text)?.groups;
    if (!groups) return [];
    const [, source = '', line, column] = /^(.*):(\d+):(\d+)$/.exec(groups.inner ?? groups.bare ?? '') ?? [];
    const file = pathOf(source);
    return {
      text,
      name: groups.name ?? '',
      place: file ? { file, line: Number(line), column: Number(column) } : undefined,
    };
  });
}

/** The user's file that is calling us right now. Absent in a REPL or under `node -e`. */
export function callerFile(): string | undefined {
  return getCallSites(20, { sourceMap: false })
    .map(site => pathOf(site.scriptName))
    .find(file => file !== undefined && !file.startsWith(OWN_FOLDER));
}

export function callerDir(): string {
  const file = callerFile();
  return file === undefined ? process.cwd() : dirname(file);
}

function pathOf(source: string): string | undefined {
  if (source.startsWith('file:')) return fileURLToPath(source);
  return isAbsolute(source) ? source : undefined;
}

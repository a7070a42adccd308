// What a scene's frames hold. Values are as they were given, before their schemas.
import type { ErrorData } from '../common/error-data.ts';
import type { Spent } from '../common/usage.ts';
import type { Value } from './json.ts';

/** What a call did with a resource, and must not do again when the run resumes. */
export type OperationKind = 'turn' | 'program' | 'request' | 'message' | 'write' | 'selection';

/** The statement that made a call, where a resumed `run` may make that call again. */
export interface StatementName {
  /** Its place in each function from `run` down. Empty when the source can't be read. */
  sites: string[];
  /** It shares a callback with `save`, and that callback may be the body of a loop. */
  mayLoop?: true;
}

/** `''` is the loop that saved the point. Any other string is format 1's name, a hash of the statement's text. */
export type MadeBy = StatementName | string;

/** One sending of a request. Sending its key again is the next attempt. */
export type SentRequest = { interaction: string; key: string; attempt: number };

export interface Fault {
  id: string;
  code: string;
  /** With its causes: at most five, and 8 KiB in all. */
  message: string;
  truncated: boolean;
}

export type Entry =
  | { type: 'opened'; shape: Record<string, string> }
  | { type: 'started'; id: string; parentId?: string; member?: string; input: Value; checkpointed?: boolean }
  | { type: 'returned'; id: string; output: Value }
  | { type: 'accepted'; id: string }
  | { type: 'failed'; id: string; fault: string; error?: ErrorData }
  /** `parentId` is the nearest call that the frames follow. */
  | { type: 'operation'; id: string; parentId: string; kind: OperationKind; output?: Value; error?: ErrorData }
  /** The call's output or failure stands, though no point covers it. */
  | { type: 'kept'; id: string }
  /** These came after work that has since been done again. */
  | { type: 'stale'; ids: string[] }
  /** Other work has since been done before these, so their results may not fit it. */
  | { type: 'overtaken'; ids: string[] }
  /** The scene has been given the reply to this request. */
  | { type: 'replied'; request: SentRequest }
  /** `covers` lists the children that ended since the call's last point. A preset's points have nothing more. */
  | { type: 'point'; id: string; covers: string[]; name?: string; state?: Value; passed?: Record<string, MadeBy> }
  | { type: 'session'; key: string; sessionId: string }
  /** The role has a workspace of its own by now. */
  | { type: 'prepared'; role: string }
  | ({ type: 'spent'; role: string } & Spent)
  | { type: 'versions'; versions: Record<string, number> }
  | { type: 'used'; messages: string[] };

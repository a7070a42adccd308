import { randomUUID } from 'node:crypto';
import type { Reply } from '../../shared/driver.ts';
import { RetryWatch } from './failures.ts';
import type { Result } from './protocol.ts';

/** One prompt of ours, from when it is sent until its own result. */
export class RunningTurn {
  readonly uuid = randomUUID();
  readonly outcome = Promise.withResolvers<Reply>();
  readonly retries = new RetryWatch();
  /** It waits behind a turn that Claude Code started by itself, whose text is not this step's. */
  isQueued = false;
  /** Why we interrupted it, which is reported in place of its result. */
  stopped: { reason: unknown } | undefined;
  /** The kind of API error that its last message named. */
  apiError: string | undefined;

  /** Where Claude Code gives no ids at all, a turn that it didn't start by itself must be ours. */
  isEndedBy({ user_message_uuid, user_message_uuids, origin }: Result, tracksPrompts: boolean): boolean {
    const uuids = [user_message_uuid ?? [], user_message_uuids ?? []].flat();
    return uuids.length > 0 ? uuids.includes(this.uuid) : !origin && !tracksPrompts;
  }
}

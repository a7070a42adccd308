import type { DriverHost } from '../../common/driver.ts';
import { messageOf } from '../../common/error-data.ts';
import type { EvidenceGap } from '../../common/steps.ts';
import { within } from '../../common/waiting.ts';
import { INTERRUPT_MS } from '../../process/limits.ts';
import { callGaps } from '../gaps.ts';
import type { Activity } from './activity.ts';
import type { Request } from './protocol.ts';
import { followRollout } from './rollout.ts';
import type { ThreadStatus } from './thread-status.ts';
import type { Thread } from './thread.ts';

interface Sources {
  thread: Thread;
  status: ThreadStatus;
  activity: Activity;
  host: DriverHost;
  request: Request;
}

const NO_HOOK =
  'Codex called its tools from JavaScript, and the hook that sees each call did not run. ' +
  'It needs a POSIX shell with base64, and hooks must not be turned off.';

/**
 * Call it before a turn. The function that it gives completes the turn's evidence, says where that has gaps, and
 * resolves to the commands that are still running. It never rejects.
 */
export function watchEvidence({ thread, status, activity, host, request }: Sources): () => Promise<string[]> {
  const readRollout =
    thread.rolloutPath === undefined ? undefined : followRollout(host.launcher.localPath(thread.rolloutPath));

  return async () => {
    const gaps: EvidenceGap[] = [];
    let skillsProblem: string | undefined = 'Codex did not answer';
    let hasOwnHooks = false;
    await readRollout?.((item, at) => activity.raw(item, thread.id, at)).catch((error: unknown) => {
      // Our hook sees the calls, but only the raw items show a skill.
      gaps.push({ of: 'skills', reason: `The saved conversation could not be read: ${messageOf(error)}` });
      activity.usedScripts = true;
    });
    const running = activity.finish();

    const asked = Promise.all([
      thread.loaded.then(loaded => {
        hasOwnHooks = loaded.hasOwnHooks;
        gaps.push(...loaded.gaps);
      }),
      activity.skills.finish(thread.listSkills, request).then(
        () => (skillsProblem = undefined),
        (error: unknown) => (skillsProblem = messageOf(error)),
      ),
    ]);
    await within(INTERRUPT_MS, asked);

    if (skillsProblem) gaps.push({ of: 'skills', reason: `A skill's file could not be checked: ${skillsProblem}` });
    if (activity.usedScripts && (!hasOwnHooks || activity.missedHook)) gaps.push(...callGaps(NO_HOOK));
    if (activity.runningScripts > 0)
      gaps.push(...callGaps("The model's JavaScript was still running when the step ended."));
    for (const gap of [...gaps, ...status.gaps]) host.emit({ type: 'gap', ...gap });
    return running;
  };
}

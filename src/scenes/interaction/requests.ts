// Decides whether a request is one that was sent before, and whether its reply still counts.
import { canonicalJson } from '../../common/json.ts';
import type { SentRequest } from '../../store/scene-entries.ts';
import type { CallHistory } from '../../store/scene-history.ts';
import { sameValue, sha256, type Value } from '../values/json.ts';
import { type CallScope, type RunScope, settle } from '../values/scope.ts';
import type { CallInfo } from '../values/types.ts';
import { Mailbox } from '../../store/mailbox.ts';

interface Request {
  interaction: string;
  key: string;
  request: Value;
  unsure?: boolean;
  /** Whether an attempt that has no reply is to be sent again. */
  isLost(this: void, mailbox: Mailbox): boolean;
}

/** Call it before the first `await` of the user's call. */
export async function keyFor(
  call: CallScope,
  interaction: string,
  request: Value,
  given: string | undefined,
): Promise<{ key: string; unsure?: boolean }> {
  const { run } = call;
  const find = (key: string): Mailbox | undefined => Mailbox.latest(run.shared.dir, interaction, key);
  async function isStale(key: string): Promise<boolean> {
    const sender = find(key)?.senderIn(run.history);
    if (sender?.overtaken && !sender.stale) {
      run.resumption.reach(sender);
      const answer = await settle(run, describeRequest(call, interaction, key, request), 'overtaken');
      run.journal.write(answer === true ? { type: 'stale', ids: [sender.id] } : { type: 'kept', id: sender.id });
    }
    return !!sender?.stale;
  }
  if (given !== undefined) return isStale(String(given)).then(() => ({ key: String(given) }));

  const keyOf = (id: string, ...round: number[]): string =>
    sha256(canonicalJson([id, request ?? null, ...round])).slice(0, 16);
  const { id, unsure } = call.nameRequest(interaction, earlier => find(keyOf(earlier)) !== undefined);
  let key = keyOf(id);
  // A stale request's key is left behind, so that no late reply to it counts.
  for (let round = 1; await isStale(key); round++) key = keyOf(id, round);
  return { key, unsure };
}

function describeRequest({ id }: CallScope, interaction: string, key: string, request: Value): CallInfo {
  return { id: `${id}#${interaction}:${key}`, parentId: id, name: interaction, input: request, returned: true };
}

/** Notes the request in the frames. Gives the attempt to send, or `undefined` when an earlier one stands. */
export async function mailboxToSend(call: CallScope, request: Request): Promise<Mailbox | undefined> {
  const { run } = call;
  const { interaction, key } = request;
  const latest = Mailbox.latest(run.shared.dir, interaction, key);
  const sender = latest?.senderIn(run.history);
  const stands = latest !== undefined && (await stillStands(call, latest, sender, request));
  if (sender) run.resumption.reach(sender);
  if (stands && sender) return undefined;

  const mailbox = stands ? latest : (latest?.next() ?? new Mailbox(run.shared.dir, { interaction, key, attempt: 0 }));
  const id = `${call.id}#request#${run.history.now}`;
  run.journal.write({ type: 'operation', id, parentId: call.ownerId, kind: 'request', output: mailbox.address });
  await run.journal.flush();
  return stands ? undefined : mailbox;
}

async function stillStands(
  call: CallScope,
  latest: Mailbox,
  sender: CallHistory | undefined,
  { interaction, key, request, unsure, isLost }: Request,
): Promise<boolean> {
  const { run } = call;
  // Frames of format 1 don't say what a request came after, so any call that was redone counts against it.
  if (sender ? sender.stale : run.history.hasRedone) return false;
  if (!sameValue(latest.request()!.request, request)) return true;
  if (unsure && (await settle(run, describeRequest(call, interaction, key, request), 'edited')) === true) return false;
  const settlement = latest.settlement();
  if (!settlement) return !isLost(latest);
  return settlement.status === 'answered' || (sender !== undefined && wasFollowedUp(run, sender, interaction));
}

/** The scene had asked again under another key, as it is about to now. */
function wasFollowedUp({ resumption }: RunScope, sender: CallHistory, interaction: string): boolean {
  const later = resumption.isAhead(sender) ? resumption.dependentsOf(sender, sender) : [];
  return later.some(
    ({ kind, returned }) => kind === 'request' && (returned!.output as SentRequest).interaction === interaction,
  );
}

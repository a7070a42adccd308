// Codex reports no item for a command that fails at once with words such as "permission denied". Where the model
// calls its tools from JavaScript, nothing else names that command. A hook sees every call, so we add one of our own.
import { hash } from 'node:crypto';
import type { Launch } from '../../common/driver.ts';
import { isPlainObject, tryParseJson } from '../../common/json.ts';
import type { EvidenceGap, HookRun } from '../../common/steps.ts';
import type { ConfigLayer, HookInput, HookRunSummary, HooksResponse, Overrides } from './protocol.ts';

const MARKER = 'agenttaskflow';
const EVENTS = { PreToolUse: 'pre_tool_use', PostToolUse: 'post_tool_use' };

// It hands its input back as a message for the user, which Codex sends to us and not to the model. So it needs no
// file or port, and works in a box or on another machine. The keys are sorted, as they are for Codex's hash.
const ECHO_HOOK = {
  async: false,
  command: String.raw`printf '{"systemMessage":"'; base64 | tr -d '\n'; printf '"}'`,
  statusMessage: MARKER,
  timeout: 600,
  type: 'command',
};

/** Whether the workspace's own hooks should run. Codex runs no hook that a person hasn't reviewed. */
export function trustsProjectHooks({ inWorkspace, instructionFiles }: Launch, layers: ConfigLayer[]): boolean {
  return inWorkspace && instructionFiles !== 'none' && layers.some(({ name }) => name.type === 'project');
}

/** Adds our hook to those of `extraArgs`. With `installed`, the project's hooks are trusted too. */
export function hookOverrides(layers: ConfigLayer[], installed: HooksResponse | undefined): Overrides {
  const given = layers.find(({ name }) => name.type === 'sessionFlags')?.config?.hooks ?? {};
  const overrides: Overrides = {};
  const state = { ...(isPlainObject(given.state) && given.state) };
  for (const [event, name] of process.platform === 'win32' ? [] : Object.entries(EVENTS)) {
    const earlier = (given[event] ?? []) as unknown[];
    overrides[`hooks.${event}`] = [...earlier, { hooks: [ECHO_HOOK] }];
    const digest = hash('sha256', JSON.stringify({ event_name: name, hooks: [ECHO_HOOK] }));
    state[`/<session-flags>/config.toml:${name}:${earlier.length}:0`] = {
      trusted_hash: `sha256:${digest}`,
    };
  }
  if (installed?.data) {
    // Codex lists no hook of a folder that isn't trusted yet, so they can't be trusted one by one. Instead the review
    // is skipped, and every other hook that it would have stopped is turned off.
    overrides.bypass_hook_trust = true;
    for (const { key, source } of untrusted(installed)) if (source !== 'project') state[key] = { enabled: false };
  }
  return { ...overrides, 'hooks.state': state };
}

export function isOwnHook({ statusMessage }: { statusMessage?: string | null }): boolean {
  return statusMessage === MARKER;
}

/** Whether a thread's list of hooks shows that ours will run. */
export function hasOwnHooks({ data = [] }: HooksResponse): boolean {
  const own = data.flatMap(({ hooks }) => hooks).filter(hook => isOwnHook(hook) && hook.enabled);
  return own.filter(({ trustStatus }) => trustStatus === 'trusted').length === Object.keys(EVENTS).length;
}

/** The project's hooks that won't run. */
export function hookGaps(listed: HooksResponse, areTrusted: boolean): EvidenceGap[] {
  const broken = (listed.data ?? []).flatMap(({ errors = [], warnings = [] }) => [
    ...errors.map(({ path, message }) => `${path}: ${message}`),
    ...warnings,
  ]);
  const unreviewed = areTrusted ? [] : untrusted(listed).filter(({ source }) => source === 'project');
  return [
    ...broken.map(problem => `Codex did not load a hook: ${problem}`),
    ...unreviewed.map(
      ({ sourcePath }) =>
        `Codex does not trust the hooks in ${sourcePath}. Review them with /hooks, or use a workspace.`,
    ),
  ].map(reason => ({ of: 'hooks', reason }));
}

/** What our hook was given, unless it failed. */
export function readOwnHook({ entries }: HookRunSummary): HookInput | undefined {
  const input = tryParseJson(Buffer.from(entries[0]?.text ?? '', 'base64').toString());
  return isPlainObject(input) && typeof input.tool_use_id === 'string' ? (input as unknown as HookInput) : undefined;
}

export function toHookRun({ eventName, status, entries }: HookRunSummary): HookRun {
  const message = entries.map(({ text }) => text).join('\n');
  return {
    event: eventName.replace(/^./, first => first.toUpperCase()),
    decision: status === 'completed' ? 'allow' : status === 'failed' ? 'failed' : 'block',
    ...(message && { message }),
  };
}

function untrusted({ data = [] }: HooksResponse) {
  return data
    .flatMap(({ hooks }) => hooks)
    .filter(({ enabled, trustStatus }) => enabled && trustStatus !== 'trusted' && trustStatus !== 'managed');
}

import { judgeFormat } from '../answers/index.ts';
import { ConfigError } from '../common/errors.ts';
import type { AgentOptions } from '../common/options.ts';
import type { StepRecord } from '../common/steps.ts';
import { createMasker } from '../common/secrets/index.ts';
import { ask } from './ask.ts';
import type { Connection } from './connection.ts';
import type { RunHandle } from './handles.ts';
import { judgePrompt } from './judge-prompt.ts';
import { type Settings, toSettings } from '../options/settings.ts';
import { planAgent } from './plan.ts';
import type { StepCall } from './send-step.ts';
import { andFinally, type Task, wait } from './task.ts';
import type { Judgement, JudgeOptions } from './types.ts';

/** A judge is fresh, read-only and in an empty folder, so these would be ignored. */
const FIXED = ['cwd', 'workspace', 'setup', 'approvals', 'answers', 'sessionId', 'runId', 'stateDir'] as const;

/** Shows the transcript to a second agent, which lives for this one step. */
export function* judge(
  flow: Connection,
  run: RunHandle,
  transcript: readonly StepRecord[],
  { rubric, agent = {}, reject = true, ...step }: StepCall & JudgeOptions & { rubric: string },
): Task<Judgement> {
  if (transcript.length === 0) throw new ConfigError('step.judge has nothing to judge yet. Take a step first.');
  const settings = judgeSettings(flow, agent);
  const connection = flow.with(settings);
  const handle = yield* connection.openAgent(run, {
    ...planAgent(settings, flow.runtime),
    emptyFolder: true,
    access: 'read-only',
    asksApproval: false,
    persist: false,
    sessionKey: undefined,
  });
  const asked = ask(connection, handle, {
    ...step,
    kind: 'judge',
    prompt: rubric,
    // The judge may be another company's model.
    input: judgePrompt(rubric, createMasker(...run.envs).value(transcript)),
    format: judgeFormat(),
    failureOf: ({ value }) =>
      reject && !value.pass
        ? `The judge gave ${value.score} and no pass for: ${rubric.trim()}\nReason: ${value.reason}`
        : undefined,
  });
  const answer = yield* andFinally(asked, () => wait(connection.call('closeAgent', { agent: handle.handle })));
  return answer.value;
}

function judgeSettings(flow: Connection, own: AgentOptions): Settings {
  const fixed = FIXED.find(key => own[key] !== undefined);
  if (fixed)
    throw new ConfigError(`A judge is fresh, read-only and in an empty folder, so it takes no "agent.${fixed}".`);
  if (own.replay !== undefined || own.inputs !== undefined) {
    throw new ConfigError('A judge is recorded and replayed with its flow. Set "replay" and "inputs" there.');
  }
  // Elsewhere `undefined` means "not given", but here it is the only way to have a live judge of a scripted agent.
  const wantsNoScript = 'script' in own && own.script === undefined;
  const inScriptedCell = flow.runtime.defaults.provider === 'scripted' && !wantsNoScript;
  const settings = toSettings(inScriptedCell ? { ...own, provider: 'scripted' } : own, flow.settings);
  return {
    ...settings,
    script: wantsNoScript ? undefined : settings.script,
    // A refusal lets the judge go on to its verdict, where 'deny' would end the step.
    approvals: () => 'deny',
    answers: undefined,
    sessionId: undefined,
    instructionFiles: own.instructionFiles ?? (settings.provider === 'acp' ? 'all' : 'none'),
  };
}

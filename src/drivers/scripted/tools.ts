import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { untilAborted } from '../../common/waiting.ts';
import type { DriverHost, Launch } from '../../common/driver.ts';
import { isPlainObject } from '../../common/json.ts';
import type { ApprovalRequest } from '../../common/steps.ts';
import { readQuestions, type ScriptedQuestion } from '../scripted-model/questions.ts';
import type { CheckedReply } from '../scripted-model/script.ts';
import { isHarmless } from '../harmless/index.ts';
import { leadsInside } from '../leads-inside.ts';
import { outputTail } from '../output-tail.ts';
import { filesOf, runAsAgent } from './machine.ts';

interface Context {
  launch: Launch;
  host: DriverHost;
  signal: AbortSignal;
}

/** What the model gets back, and whether the call succeeded. */
interface Outcome {
  ok: boolean;
  result: string;
}

const DENIED: Outcome = { ok: false, result: 'The user denied this action.' };
const SKILL_FOLDERS = ['.agents/skills', '.claude/skills', '.codex/skills'];

/** Carries out a reply's call as a CLI would, and gives what the model gets back. */
export async function callTool(reply: CheckedReply, context: Context): Promise<string> {
  const { exec, skill } = reply;
  const { tool = exec === undefined ? 'Skill' : 'shell' } = reply;
  const { input = exec === undefined ? (skill === undefined ? {} : { skill }) : { command: exec } } = reply;
  const id = `call_${randomUUID()}`;
  context.host.emit({ type: 'tool', id, name: tool, input });

  const fields = isPlainObject(input) ? input : {};
  const command = ['shell', 'Bash', 'exec_command'].includes(tool) && (fields.command ?? fields.cmd);
  if (typeof command === 'string') return runCommand(id, command, context);
  const outcome = await runTool(tool, input, context);
  context.host.emit({ type: 'tool_result', id, ...outcome, result: outputTail(outcome.result) });
  return outcome.result;
}

async function runTool(tool: string, input: unknown, context: Context): Promise<Outcome> {
  const fields = isPlainObject(input) ? input : {};
  if ((tool === 'Write' || tool === 'Edit') && typeof fields.file_path === 'string') {
    return editFile(tool, resolve(context.launch.cwd, fields.file_path), fields, context);
  }
  if (tool === 'Skill' && typeof fields.skill === 'string') return loadSkill(fields.skill, context);
  const questions = readQuestions({ tool, input });
  if (questions) return putQuestions(questions, context);

  if (context.launch.asksApproval && !(await approves({ kind: 'tool', summary: tool, tool, input }, context)))
    return DENIED;
  return { ok: true, result: `The call of ${tool} was recorded. The scripted provider has no such tool to run.` };
}

async function loadSkill(name: string, { launch, host }: Context): Promise<Outcome> {
  const paths =
    launch.instructionFiles === 'none'
      ? []
      : SKILL_FOLDERS.map(folder => resolve(launch.cwd, folder, name, 'SKILL.md'));
  const path = paths.find(each => existsSync(each) && leadsInside(each, launch.cwd));
  if (path === undefined) return { ok: false, result: `Unknown skill: ${name}` };
  host.emit({ type: 'skill', name, path });
  return { ok: true, result: await readFile(path, 'utf8') };
}

async function approves(request: ApprovalRequest, { host, signal }: Context): Promise<boolean> {
  return (await untilAborted(host.approve(request), signal)) === 'allow';
}

async function runCommand(id: string, command: string, context: Context): Promise<string> {
  const { launch, host, signal } = context;
  let exitCode: number | null = null;
  let output = '';
  let allowed = false;
  try {
    const isRoutine = !launch.asksApproval && (launch.access === 'edit' || isHarmless(command));
    allowed = isRoutine || (await approves({ kind: 'command', summary: command, command }, context));
    if (!allowed) return DENIED.result;
    ({ exitCode } = await runAsAgent(context, ['bash', '--norc', '-c', command], {
      signal,
      onOutput(text) {
        host.touch();
        output = outputTail(output + text);
      },
    }));
    return exitCode === 0 ? output : `Exit code ${exitCode}\n${output}`;
  } finally {
    host.emit({ type: 'command', id, command, exitCode, output, ...(!allowed && { refused: true }) });
  }
}

async function editFile(
  tool: string,
  path: string,
  input: Record<string, unknown>,
  context: Context,
): Promise<Outcome> {
  const { access, cwd } = context.launch;
  const request: ApprovalRequest = { kind: 'edit', summary: `${tool} ${path}`, paths: [path], tool, input };
  const isRoutine = access === 'edit' && leadsInside(path, cwd);
  if (!isRoutine && !(await approves(request, context))) return DENIED;
  try {
    const files = filesOf(context);
    await files.write(path, tool === 'Write' ? (input.content as string) : replace(await files.read(path), input));
    return { ok: true, result: `${path} was written.` };
  } catch (error) {
    return { ok: false, result: `Error: ${(error as Error).message}` };
  }
}

function replace(text: string, { old_string, new_string, replace_all }: Record<string, unknown>): string {
  if (typeof old_string !== 'string' || typeof new_string !== 'string') {
    throw new Error('Edit needs old_string and new_string.');
  }
  const parts = text.split(old_string);
  if (parts.length === 2 || (parts.length > 2 && replace_all)) return parts.join(new_string);
  throw new Error(`old_string occurs ${parts.length - 1} times in the file.`);
}

async function putQuestions(questions: ScriptedQuestion[], { host, signal }: Context): Promise<Outcome> {
  const lines: string[] = [];
  for (const { question, options } of questions) {
    const answer = await untilAborted(host.answer({ question, options: options.map(({ label }) => label) }), signal);
    if (answer === undefined) return { ok: false, result: 'Nobody can answer questions here.' };
    lines.push(`"${question}"="${answer}"`);
  }
  return { ok: true, result: lines.join('\n') };
}

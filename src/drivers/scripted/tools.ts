import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { untilAborted } from '../../shared/waiting.ts';
import type { DriverHost, Launch } from '../../shared/driver.ts';
import { isPlainObject } from '../../shared/json.ts';
import type { ApprovalRequest } from '../../shared/steps.ts';
import { AGENT_VARIABLE, childEnv, runProgram } from '../../process/index.ts';
import { readQuestions, type ScriptedQuestion } from '../scripted-model/questions.ts';
import type { CheckedReply } from '../scripted-model/script.ts';
import { isHarmless } from '../harmless/index.ts';
import { leadsInside } from '../leads-inside.ts';
import { outputTail } from '../output-tail.ts';

interface Context {
  launch: Launch;
  host: DriverHost;
  signal: AbortSignal;
}

const DENIED = 'The user denied this action.';

/** Carries out a reply's call as a CLI would, and gives what the model gets back. */
export async function callTool(reply: CheckedReply, context: Context): Promise<string> {
  const { tool = 'shell', input = reply.exec === undefined ? {} : { command: reply.exec } } = reply;
  context.host.emit({ type: 'tool', name: tool, input });

  const fields = isPlainObject(input) ? input : {};
  const command = ['shell', 'Bash', 'exec_command'].includes(tool) && (fields.command ?? fields.cmd);
  if (typeof command === 'string') return runCommand(command, context);
  if ((tool === 'Write' || tool === 'Edit') && typeof fields.file_path === 'string') {
    return editFile(tool, resolve(context.launch.cwd, fields.file_path), fields, context);
  }
  const questions = readQuestions(reply);
  if (questions) return putQuestions(questions, context);

  const mayCall =
    !context.launch.asksApproval || (await approves({ kind: 'tool', summary: tool, tool, input }, context));
  return mayCall ? `The call of ${tool} was recorded. The scripted provider has no such tool to run.` : DENIED;
}

async function approves(request: ApprovalRequest, { host, signal }: Context): Promise<boolean> {
  return (await untilAborted(host.approve(request), signal)) === 'allow';
}

async function runCommand(command: string, context: Context): Promise<string> {
  const { launch, host, signal } = context;
  let exitCode: number | null = null;
  let output = '';
  let allowed = false;
  try {
    const isRoutine = !launch.asksApproval && (launch.access === 'edit' || isHarmless(command));
    allowed = isRoutine || (await approves({ kind: 'command', summary: command, command }, context));
    if (!allowed) return DENIED;
    ({ exitCode } = await runProgram('bash', ['--norc', '-c', command], {
      launcher: host.launcher,
      cwd: launch.cwd,
      env: childEnv(launch.inheritedEnv, { ...launch.env, [AGENT_VARIABLE]: '1' }),
      signal,
      onOutput(text) {
        host.touch();
        output = outputTail(output + text);
      },
    }));
    return exitCode === 0 ? output : `Exit code ${exitCode}\n${output}`;
  } finally {
    host.emit({ type: 'command', command, exitCode, output, ...(!allowed && { refused: true }) });
  }
}

async function editFile(tool: string, path: string, input: Record<string, unknown>, context: Context): Promise<string> {
  const { access, cwd } = context.launch;
  const request: ApprovalRequest = { kind: 'edit', summary: `${tool} ${path}`, paths: [path], tool, input };
  const isRoutine = access === 'edit' && leadsInside(path, cwd);
  if (!isRoutine && !(await approves(request, context))) return DENIED;
  try {
    const content = tool === 'Write' ? (input.content as string) : replace(await readFile(path, 'utf8'), input);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
    return `${path} was written.`;
  } catch (error) {
    return `Error: ${(error as Error).message}`;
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

async function putQuestions(questions: ScriptedQuestion[], { host, signal }: Context): Promise<string> {
  const lines: string[] = [];
  for (const { question, options } of questions) {
    const answer = await untilAborted(host.answer({ question, options: options.map(({ label }) => label) }), signal);
    if (answer === undefined) return 'Nobody can answer questions here.';
    lines.push(`"${question}"="${answer}"`);
  }
  return lines.join('\n');
}

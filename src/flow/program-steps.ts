// The steps that use no model. They check what the user wrote, for flows and for the roles of scenes.
import { resolve } from 'node:path';
import { fileSources, resolveSources } from '../options/files.ts';
import * as is from '../options/rules.ts';
import { AGENT_RULES, EXEC_RULES, rulesOf } from '../options/table.ts';
import { ConfigError } from '../common/errors.ts';
import type { ProgramRequest } from '../common/host.ts';
import type { ExecOptions, ServeOptions, VerifyOptions } from '../common/options.ts';
import type { ExecResult, Server, VerifyResult } from '../common/steps.ts';
import { callerDir } from './call-site.ts';
import { addEnv } from './connection.ts';
import { sendStep, type StepPlace } from './send-step.ts';
import type { Task } from './task.ts';

/** A command line or a program with its arguments, and then the options. */
export type CommandArguments = [command: unknown, argsOrOptions?: unknown, options?: unknown];

const VERIFY_RULES: is.Rules<VerifyOptions> = { ...EXEC_RULES, hidden: fileSources, junit: is.text, tests: is.texts };
const SERVE_RULES: is.Rules<ServeOptions> = { ...rulesOf('name', 'timeoutMs', 'env'), port: is.whole(1, 65_535) };

export function* exec(place: StepPlace, ...given: CommandArguments): Task<ExecResult> {
  return yield* runProgram('exec', place, readCommand<ExecOptions>('exec', EXEC_RULES, given));
}

export function* verify(place: StepPlace, ...given: CommandArguments): Task<VerifyResult> {
  const call = readCommand<VerifyOptions>('verify', VERIFY_RULES, given);
  if (call.tests && call.junit === undefined) {
    throw new ConfigError('step.verify finds "tests" in a JUnit report. Have the command write one, and set "junit".');
  }
  const hidden = call.hidden && resolveSources(call.hidden, path => resolve(place.baseDir ?? callerDir(), path));
  return yield* runProgram('verify', place, { ...call, hidden });
}

export function* serve(place: StepPlace, ...given: CommandArguments): Task<Server> {
  return yield* runProgram('serve', place, readCommand<ServeOptions>('serve', SERVE_RULES, given));
}

export function* copy(place: StepPlace, from: string, to?: string): Task<void> {
  is.validateValue('The source of step.copy', from, is.text);
  if (to !== undefined) is.validateValue('The target of step.copy', to, is.text);
  const { connection, run, step } = place;
  const header = connection.header({ ...step, name: `Copy ${from}` }, from);
  const source = resolve(place.baseDir ?? callerDir(), from);
  const request = { ...header, run: run.handle, agent: step.besideAgent, from: source, to };
  yield* sendStep(place, caller => connection.call('copy', request, caller));
}

function* runProgram<T>(
  kind: ProgramRequest['kind'],
  place: StepPlace,
  call: VerifyOptions & ServeOptions & { command: string; args?: string[] },
): Task<T> {
  const { connection, run, step } = place;
  const header = connection.header({ ...step, ...call }, [call.command, ...(call.args ?? [])].join(' '));
  const request = {
    ...call,
    ...header,
    kind,
    run: run.handle,
    agent: step.besideAgent,
    env: call.env && { ...call.env },
  };
  addEnv(run, request.env);
  return (yield* sendStep(place, caller => connection.call('runProgram', request, caller))).result as T;
}

function readCommand<Options>(
  method: string,
  rules: is.Rules<Options>,
  [command, second, third]: CommandArguments,
): Options & { command: string; args?: string[] } {
  const [args, options = {}] = Array.isArray(second) || third !== undefined ? [second, third] : [undefined, second];
  is.validateValue(`The command of step.${method}`, command, is.text);
  if (args !== undefined) is.validateValue(`The arguments of step.${method}`, args, AGENT_RULES.extraArgs);
  is.validate<Options>(options, rules);
  return { ...options, command: command as string, args: args as string[] | undefined };
}

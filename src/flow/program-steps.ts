// The steps that use no model. They check what the user wrote, for flows and for the roles of scenes.
import { resolve } from 'node:path';
import { fileSources, resolveSources } from '../options/files.ts';
import * as is from '../options/rules.ts';
import { AGENT_RULES, EXEC_RULES, rulesOf } from '../options/table.ts';
import { ConfigError } from '../shared/errors.ts';
import type { ExecOptions, ServeOptions, VerifyOptions } from '../shared/options.ts';
import type { ExecResult, Server, VerifyResult } from '../shared/steps.ts';
import { callerDir } from './call-site.ts';
import type { Connection, StepCall } from './connection.ts';
import type { RunHandle } from './handles.ts';
import type { Task } from './task.ts';

/** Where a step runs, and who hears of it. */
export interface StepPlace {
  connection: Connection;
  run: RunHandle;
  step: StepCall;
  /** What relative paths start from, where the user's call is no longer on the stack. */
  baseDir?: string;
}

/** A command line or a program with its arguments, and then the options. */
export type CommandArguments = [command: unknown, argsOrOptions?: unknown, options?: unknown];

const VERIFY_RULES: is.Rules<VerifyOptions> = { ...EXEC_RULES, hidden: fileSources, junit: is.text, tests: is.texts };
const SERVE_RULES: is.Rules<ServeOptions> = { ...rulesOf('name', 'timeoutMs', 'env'), port: is.whole(1, 65_535) };

export function* exec({ connection, run, step }: StepPlace, ...given: CommandArguments): Task<ExecResult> {
  return yield* connection.runProgram('exec', run, step, readCommand<ExecOptions>('exec', EXEC_RULES, given));
}

export function* verify({ connection, run, step, baseDir }: StepPlace, ...given: CommandArguments): Task<VerifyResult> {
  const call = readCommand<VerifyOptions>('verify', VERIFY_RULES, given);
  if (call.tests && call.junit === undefined) {
    throw new ConfigError('step.verify finds "tests" in a JUnit report. Have the command write one, and set "junit".');
  }
  const hidden = call.hidden && resolveSources(call.hidden, path => resolve(baseDir ?? callerDir(), path));
  return yield* connection.runProgram('verify', run, step, { ...call, hidden });
}

export function* serve({ connection, run, step }: StepPlace, ...given: CommandArguments): Task<Server> {
  return yield* connection.runProgram('serve', run, step, readCommand<ServeOptions>('serve', SERVE_RULES, given));
}

export function* copy({ connection, run, step, baseDir }: StepPlace, from: string, to?: string): Task<void> {
  is.validateValue('The source of step.copy', from, is.text);
  if (to !== undefined) is.validateValue('The target of step.copy', to, is.text);
  yield* connection.copy(run, { ...step, name: `Copy ${from}`, from: resolve(baseDir ?? callerDir(), from), to });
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

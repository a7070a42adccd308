import { ConfigError } from '../common/errors.ts';
import type { Launcher } from '../common/launcher.ts';
import type { Environment } from '../common/options.ts';
import type { ExecResult } from '../common/steps.ts';
import { splitWords } from '../common/text/words.ts';
import { AGENT_VARIABLE, childEnv, runProgram } from '../process/index.ts';
import { isSecretVariable } from '../common/secrets/index.ts';

export interface ExecSpec {
  /** Without `args`, a command line that is split into words. */
  command: string;
  args?: readonly string[];
  launcher?: Launcher;
  cwd: string;
  inheritedEnv: Environment;
  env?: Environment;
  signal?: AbortSignal;
  onOutput?: (text: string) => void;
}

// What a test runner or npm sets for the flow's own process. A second runner would take itself for a worker of the
// first, and `node --test` then exits with 0 whatever happens.
const OF_THE_FLOW =
  /^(?:VITEST(?:_.*)?|TINYPOOL_WORKER_ID|NODE_TEST_.*|NODE_V8_COVERAGE|INIT_CWD|npm_(?:package_.*|lifecycle_.*|config_local_prefix))$/;
const SET_BY_VITEST: Record<string, readonly string[]> = {
  NODE_ENV: ['test'],
  TEST: ['true'],
  MODE: ['test'],
  BASE_URL: ['/'],
  DEV: ['1', ''],
  PROD: ['1', ''],
  SSR: ['1', ''],
  FORCE_TTY: ['true', ''],
};

/** Runs a program that may be the agent's own work, so without secrets. A non-zero exit is a result like any other. */
export async function execProgram(spec: ExecSpec): Promise<ExecResult> {
  const { command, args, launcher, cwd, inheritedEnv, env, signal } = spec;
  const [program = '', ...rest] = args ? [command, ...args] : splitWords(command);
  if (!program) throw new ConfigError('The command is empty. Name a program, as in "npm test".');
  const { exitCode, stdout, stderr } = await runProgram(program, rest, {
    launcher,
    cwd,
    // Marked like an agent's own commands, so that `npm test` in a copy of the project can't start these flows again.
    env: childEnv(withoutPrivate(launcher?.inherit(inheritedEnv) ?? inheritedEnv), {
      PWD: cwd,
      [AGENT_VARIABLE]: '1',
      ...env,
    }),
    signal,
    onOutput: spec.onOutput,
  });
  return { exitCode, stdout, stderr };
}

function withoutPrivate(env: Environment): Environment {
  const isPrivate = (name: string, value: string): boolean =>
    isSecretVariable(name, value) ||
    OF_THE_FLOW.test(name) ||
    (env.VITEST !== undefined && Object.hasOwn(SET_BY_VITEST, name) && SET_BY_VITEST[name]!.includes(value));
  return Object.fromEntries(Object.entries(env).filter(([name, value = '']) => !isPrivate(name, value)));
}

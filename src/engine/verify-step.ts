import { ConfigError, ExecError } from '../common/errors.ts';
import type { VerifyRequest } from '../common/host.ts';
import type { VerifyResult } from '../common/steps.ts';
import { plural, truncate } from '../common/text/format.ts';
import { plainLine } from '../common/text/plain.ts';
import type { Workspace } from '../workspace/index.ts';
import { assessTests } from '../workspace/junit.ts';
import { runTestsInCopy } from '../workspace/run-tests.ts';
import { recordOutput } from './program-output.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';

const SHOWN_NAMES = 20;
const SHOWN_REASON = 300;

/** Runs the tests in a copy of the workspace, which nothing that the agent left running can reach. */
export async function verify(
  run: Run,
  workspace: Workspace | undefined,
  request: VerifyRequest,
  step: Step,
): Promise<VerifyResult> {
  const { command, args, env, hidden, junit, tests: required = [], reject = true } = request;
  const { inheritedEnv } = run;
  if (!workspace) throw new ConfigError('step.verify runs in a copy of the workspace. Set the workspace option.');
  const box = await run.box(workspace);
  const spec = { command, args, env, hidden, junit, inheritedEnv, signal: step.signal };
  const { cases, noReport, ...result } = await runTestsInCopy(workspace, box, spec);
  const shown = recordOutput(step, result, box.launcher);
  const { score, ...tests } = assessTests(cases, required);
  const problems = [
    result.exitCode !== 0 && `exited with code ${result.exitCode}`,
    noReport,
    junit !== undefined && !noReport && tests.passed.length + tests.failed.length === 0 && 'ran no test',
    tests.failed.length > 0 && `failed ${plural(tests.failed.length, 'test')}`,
    tests.missing.length > 0 && `did not run ${plural(tests.missing.length, 'test')}`,
  ].filter(problem => typeof problem === 'string');

  const ok = problems.length === 0;
  step.record.score = ok ? 1 : score < 1 ? score : 0;
  if (junit !== undefined) step.record.tests = tests;
  if (ok || !reject) return { ...result, ...tests, ok };
  // A runner that writes a report may print nothing.
  const reasons = cases
    .filter(({ status }) => status === 'failed')
    .map(test => truncate(plainLine(step.mask(test.message ?? '')), SHOWN_REASON));
  const message = [
    `"${step.record.prompt}" ${new Intl.ListFormat('en').format(problems)}.`,
    ...listed(
      'Failed',
      tests.failed.map((name, index) => (reasons[index] ? `${name} (${reasons[index]})` : name)),
    ),
    ...listed('Missing', tests.missing),
    shown,
  ];
  throw new ExecError(message.join('\n').trim(), { ...result, ...tests });
}

function listed(label: string, names: string[]): string[] {
  const more = names.length > SHOWN_NAMES ? [`… and ${names.length - SHOWN_NAMES} more`] : [];
  return [...names.slice(0, SHOWN_NAMES), ...more].map(name => `${label}: ${name}`);
}

import type { Link } from '../../src/host/client.ts';
import type { HostApi } from '../../src/common/host.ts';
import type { AgentOptions } from '../../src/common/options.ts';
import { type Input, inputsOf, namedInputs } from '../inputs/inputs.ts';
import type { Attempt } from './attempt.ts';
import { thread } from './thread.ts';

/** These calls prepare a workspace, which is none of the agent's time. */
const PREPARING = new Set(['openRun', 'openAgent']);
const NAMING_FILES = new Set([...PREPARING, 'copy', 'runProgram']);

/** Wraps `link`, to tell the running test which files its calls to the host use, and which calls not to time. */
export function watchCalls(link: Link<HostApi>, root: string, currentTest: () => Attempt | undefined): Link<HostApi> {
  return (method, request, caller) => {
    const attempt = NAMING_FILES.has(method) ? currentTest() : undefined;
    if (!attempt) return link(method, request, caller);
    const options = (method === 'openAgent' ? (request as { agent: object }).agent : request) as AgentOptions;
    const isOfPlainTest = method === 'openRun' && !attempt.plan;
    noteInputs(attempt, isOfPlainTest ? inputsOf(options, root, root) : namedInputs(options, root));
    const call = () => link(method, request, caller);
    return PREPARING.has(method) ? attempt.untimed(call) : call();
  };
}

/** Notes what a trial depends on, so that a resumed run can tell whether that has changed. */
export function noteInputs(attempt: Attempt, inputs: Input[]): void {
  const known = new Set(attempt.inputs.map(input => JSON.stringify(input)));
  const all: Input[] = [{ kind: 'modules', path: attempt.task.file.filepath }, ...inputs];
  const added = all.filter(input => !known.has(JSON.stringify(input)));
  attempt.inputs.push(...added);
  if (added.length > 0) thread().host.notify('useInputs', { cell: attempt.cell, inputs: added });
}

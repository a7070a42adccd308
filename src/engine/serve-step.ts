import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { ExecError } from '../common/errors.ts';
import type { ServeRequest } from '../common/host.ts';
import type { Server } from '../common/steps.ts';
import { execProgram } from '../workspace/exec.ts';
import { recordOutput } from './program-output.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';

const POLL_MS = 25;
const KEPT_OUTPUT = 256 * 1024;

/** The ports of this process's servers, from before they listen. */
const takenPorts = new Set<number>();

/** Starts a program in the workspace's box, and waits until it listens. The run ends it. */
export async function serve(run: Run, request: ServeRequest, step: Step): Promise<Server> {
  const { command, args, flow } = request;
  const box = await run.box();
  const { launcher } = box;
  const inUse = await box.privatePorts?.();
  const findHost = async (port: number): Promise<string | undefined> => {
    if (!inUse) return listeningHost(port);
    return (await box.privatePorts!())?.includes(port) ? 'localhost' : undefined;
  };
  const port = await takePort(request.port, inUse ? new Set(inUse) : takenPorts, findHost);
  if (request.port === undefined) run.recording?.noteFreePort(port);
  const stop = new AbortController();
  let output = '';
  const ended = execProgram({
    command,
    args,
    launcher,
    cwd: run.cwd,
    inheritedEnv: run.inheritedEnv,
    env: { PORT: String(port), ...request.env },
    signal: stop.signal,
    onOutput: text => (output = (output + text).slice(-KEPT_OUTPUT)),
  });
  let isRunning = true;
  const gone = Promise.allSettled([ended]).then(() => {
    isRunning = false;
    if (!inUse) takenPorts.delete(port);
  });
  const end = (): Promise<void> => (stop.abort(), gone);
  run.servers.set(end, flow.id);

  let host: string | undefined;
  // oxlint-disable-next-line no-unmodified-loop-condition -- `gone` changes it.
  while (isRunning && !step.signal.aborted && !(host = await findHost(port))) await setTimeout(POLL_MS);
  if (!isRunning) {
    const result = await ended;
    const shown = recordOutput(step, result, launcher);
    const problem = `exited with code ${result.exitCode} before it listened on port ${port}`;
    throw new ExecError(`"${step.record.prompt}" ${problem}${shown ? `:\n${shown}` : '.'}`, result);
  }
  step.record.text = step.mask(output).slice(-KEPT_OUTPUT / 4);
  step.record.value = { port };
  if (host) return { port, url: `http://${host}:${port}` };
  await end();
  throw step.signal.reason;
}

/** Refuses a port that is in use, since the server that has it would answer the flow's requests. */
async function takePort(
  wanted: number | undefined,
  taken: Set<number>,
  findHost: typeof listeningHost,
): Promise<number> {
  const port = wanted ?? (await freePort());
  if (!(await findHost(port)) && !taken.has(port)) {
    taken.add(port);
    return port;
  }
  if (wanted === undefined) return takePort(undefined, taken, findHost);
  const cure = "Leave out `port` to get a free one as PORT, or set isolation: { network: 'private' }.";
  throw Object.assign(new ExecError(`step.serve: port ${port} is already in use. ${cure}`), { blame: 'machine' });
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The loopback address on which `port` accepts connections, as it is written in a URL. */
async function listeningHost(port: number): Promise<string | undefined> {
  let found: string | undefined;
  // IPv4 comes last, so that a server which starts on both between the two tries always gets the same URL.
  for (const host of ['::1', '127.0.0.1']) {
    const socket = connect(port, host);
    const isOpen = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
    if (isOpen) found = host === '::1' ? '[::1]' : host;
  }
  return found;
}

import { MessageChannel, Worker } from 'node:worker_threads';
import { entryPath } from '../common/entries.ts';
import type { Caller, HostApi } from '../common/host.ts';
import { Client, type Link, sharedInteger } from './client.ts';
import type { Host } from './host.ts';

let threadClient: Client<HostApi> | undefined;
let localHost: Promise<Host> | undefined;

/** For synchronous calls in a script: a host on a thread of its own. */
export function threadLink(): Link<HostApi> {
  return (threadClient ??= startThread()).blocking;
}

/** For asynchronous calls in a script: a host on this thread. */
export function localLink(): Link<HostApi> {
  const host = (localHost ??= startLocalHost());
  const call = async (method: keyof HostApi, request: never, caller: Caller = {}): Promise<unknown> =>
    (await host)[method](request, caller);
  return call as Link<HostApi>;
}

function startThread(): Client<HostApi> {
  const { port1, port2 } = new MessageChannel();
  const wakeSignal = sharedInteger();
  // Flags such as `--input-type` or `--import tsx` are for the script, and would break or slow this thread.
  const options = { workerData: { port: port2, wakeSignal }, transferList: [port2], execArgv: [] };
  // A small young generation keeps the garbage of a flood of tool output from piling up.
  new Worker(entryPath('host-thread'), { ...options, resourceLimits: { maxYoungGenerationSizeMb: 8 } }).unref();
  const client = new Client<HostApi>(port1, wakeSignal);
  process.once('exit', () => {
    try {
      client.blocking('closeAll', {});
    } catch {
      // The flow has had this error from its own calls, and the watchdog ends what is left.
    }
  });
  return client;
}

async function startLocalHost(): Promise<Host> {
  const host = new (await import('./host.ts')).Host();
  process.once('beforeExit', () => void host.closeAll());
  return host;
}

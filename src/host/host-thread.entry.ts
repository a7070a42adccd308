// The thread that runs a synchronous script's agents, while the script's own thread is blocked.
import { type MessagePort, workerData } from 'node:worker_threads';
import { messageOf } from '../common/error-data.ts';
import { StateError } from '../common/errors.ts';
import { Host } from './host.ts';
import { Server } from './server.ts';

const { port, wakeSignal } = workerData as { port: MessagePort; wakeSignal: Int32Array };
const host = new Host();
const server = new Server(port, [host], wakeSignal);

// The blocked thread sees no `exit` or `error` event, so it has to be told.
function giveUp(why: string): void {
  server.close(new StateError(`The thread that runs the agents ended: ${why}`));
}
process.on('exit', code => giveUp(`process.exit(${code}) was called in it.`));
process.on('uncaughtException', error => {
  giveUp(messageOf(error));
  host.closeAll().catch(() => {});
});

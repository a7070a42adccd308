import { parentPort, workerData } from 'node:worker_threads';
import { type Batch, writeBatch } from './batch.ts';

const written = workerData as Int32Array;

parentPort?.on('message', (batches: Batch[]) => {
  parentPort?.postMessage(batches.map(writeBatch));
  Atomics.add(written, 0, 1);
  Atomics.notify(written, 0);
});

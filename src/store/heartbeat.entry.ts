import { parentPort } from 'node:worker_threads';
import { beat } from './heartbeat.ts';

const stops = new Map<string, () => void>();

parentPort?.on('message', ({ token, alive }: { token: string; alive: boolean }) => {
  stops.get(token)?.();
  if (alive) stops.set(token, beat(token));
  else stops.delete(token);
});

import { Client } from '../../src/host/client.ts';
import type { Assignment, SuiteApi, SuiteSetup, ThreadData } from '../protocol.ts';

/** What a thread that runs flow files knows of the run. */
export interface FlowThread extends Omit<Assignment, 'port'> {
  readonly host: Client<SuiteApi>;
  readonly suite: SuiteSetup;
  isCancelled(): boolean;
  /** Hides the secrets that the running file knows of. */
  mask?(this: void, text: string): string;
}

let current: FlowThread | undefined;

export function connectThread({ suite, port, wakeSignal, cancelled, env }: ThreadData): void {
  Object.assign(process.env, env);
  current = { suite, host: new Client(port, wakeSignal), isCancelled: () => Atomics.load(cancelled, 0) !== 0 };
}

export function thread(): FlowThread {
  if (!current) throw new Error('The flows runner works only in the project that the flows() plugin adds.');
  return current;
}

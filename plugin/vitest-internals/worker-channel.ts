import type { MessagePort } from 'node:worker_threads';

type Listener = (message: unknown) => void;

/** A call to the main thread (`q`) or its answer (`s`), with their id. Other messages have neither. */
interface Message {
  t?: 'q' | 's';
  i?: string;
}

interface WorkerChannel {
  post(message: Message): void;
  on(listener: Listener): void;
  off(listener: Listener): void;
}

/**
 * A worker's end of its channel. Vitest ends no file while any call of the thread's is unanswered, even that of an earlier
 * worker, as when a flow's timer logs after its trial. So once the channel has closed, calls get an empty answer.
 */
export function workerChannel(port: MessagePort): WorkerChannel {
  const listeners = new Set<Listener>();
  const unanswered = new Set<string | undefined>();
  let isClosed = false;
  const receive = (message: Message): void => {
    if (message.t === 's') unanswered.delete(message.i);
    for (const listener of listeners) listener(message);
  };
  const answerAll = (): void => unanswered.forEach(i => receive({ t: 's', i }));
  port.on('message', receive).once('close', () => {
    isClosed = true;
    answerAll();
  });
  return {
    post(message) {
      if (message.t === 'q' && message.i !== undefined) unanswered.add(message.i);
      if (isClosed) void Promise.resolve().then(answerAll);
      else port.postMessage(message);
    },
    on: listener => void listeners.add(listener),
    off: listener => void listeners.delete(listener),
  };
}

import { createReadStream, statSync } from 'node:fs';
import { LineSplitter } from '../../process/index.ts';
import type { RawItem } from './protocol.ts';

/**
 * Codex sends no raw items for a resumed thread, but appends them to the thread's file.
 * Gives a function that reads those that were added since this call.
 */
export function followRollout(path: string): (onItem: (item: RawItem, at: number) => void) => Promise<void> {
  // Behind a wrapper, the file may be on another machine.
  const start = statSync(path, { throwIfNoEntry: false })?.size;
  return async onItem => {
    if (start === undefined) throw new Error(`${path} is not on this machine.`);
    const lines = new LineSplitter({
      onLine(line) {
        const entry = JSON.parse(line) as { type: string; timestamp: string; payload: RawItem };
        if (entry.type === 'response_item') onItem(entry.payload, Date.parse(entry.timestamp));
      },
      onOverflow() {},
    });
    for await (const chunk of createReadStream(path, { start })) lines.write(chunk as Buffer);
  };
}

// A workspace's patch as a recording holds it, and back.
import { isUtf8 } from 'node:buffer';
import type { PatchEntry } from '../workspace/index.ts';
import type { RecordedChange } from './format.ts';

export function toChanges(patch: readonly PatchEntry[]): RecordedChange[] {
  return patch.map(entry => {
    if (entry.type !== 'file') return entry;
    const { path } = entry;
    const mode = entry.mode?.toString(8).padStart(3, '0');
    const content = Buffer.from(entry.content);
    return isUtf8(content) && !content.includes(0)
      ? { path, type: 'text', mode, text: content.toString() }
      : { path, type: 'binary', mode, base64: content.toString('base64') };
  });
}

export function toPatch(changes: readonly RecordedChange[]): PatchEntry[] {
  return changes.map(change => {
    if (change.type !== 'text' && change.type !== 'binary') return change;
    const content = change.type === 'text' ? Buffer.from(change.text) : Buffer.from(change.base64, 'base64');
    const mode = change.mode === undefined ? undefined : Number.parseInt(change.mode, 8);
    return { path: change.path, type: 'file', mode, content };
  });
}

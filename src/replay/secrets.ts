import type { Masker } from '../common/secrets/index.ts';
import type { RecordedChange, RecordedStep } from './format.ts';

/** Says where a secret is in what a replay gives back to the flow, which a mask would change. */
export function findSecret(steps: readonly RecordedStep[], masker: Masker): string | undefined {
  const holdsSecret = (data: unknown): boolean => masker.value(data) !== data;
  for (const { name, turns } of steps) {
    for (const { answer, events = [], changes = [] } of turns) {
      const file = changes.find(change => holdsSecret(change) || holdsSecret(readingsOf(change)));
      // What the flow answered to a question is only compared.
      const event = events.find(item => holdsSecret(item.type === 'question' ? { ...item, answer: '' } : item));
      const place = file ? `the file ${file.path}` : holdsSecret(answer) ? 'the answer' : event && `a ${event.type}`;
      if (place) return `${place} of step "${name}" holds a secret, and a mask would change what is replayed`;
    }
  }
  return undefined;
}

function readingsOf(change: RecordedChange): string[] {
  if (change.type !== 'binary') return [];
  const bytes = Buffer.from(change.base64, 'base64');
  return [bytes.toString(), bytes.toString('utf16le'), bytes.subarray(1).toString('utf16le')];
}

import { hash } from 'node:crypto';
import type { Json } from '../common/steps.ts';

/** What passes between a scene's calls: JSON, or nothing at all. */
export type Value = Json | undefined;

export function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  for (const item of Object.values(value)) deepFreeze(item);
  return Object.freeze(value);
}

export function sha256(text: string): string {
  return hash('sha256', text);
}

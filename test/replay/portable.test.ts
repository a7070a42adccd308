import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Portable } from '../../src/replay/portable.ts';

const here = new Portable({ project: '/app', workspace: '/app.d/w (1)' });
const there = new Portable({ project: '/home/é/shop', workspace: '/tmp/w2' });

test('whole paths move, and text that only looks like one stays', () => {
  const moved = text => there.restore(here.store(text));
  expect(moved('cd /app; cat "/app.d/w (1)/a" file:///app/b in /app.')).toBe(
    'cd /home/é/shop; cat "/tmp/w2/a" file:///home/é/shop/b in /home/é/shop.',
  );
  const others = '/apple src/app /app.js /app-2 {{project}} {{workspace!}}';
  expect(moved(others)).toBe(others);
});

test('any text comes back as it was', () => {
  const piece = fc.constantFrom(
    '/app',
    '/app.d/w (1)',
    '{{',
    '}}',
    '{',
    '}',
    'project',
    'workspace',
    '!',
    '/',
    ' ',
    '$&',
  );
  const text = fc.array(piece, { maxLength: 12 }).map(pieces => pieces.join(''));
  fc.assert(
    fc.property(text, value => here.restore(here.store(value)) === value),
    { seed: 1, numRuns: 5000 },
  );
});

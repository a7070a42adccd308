import { oneRun } from './lab.ts';
import { compare, runOnce } from './measure.ts';
import { count, growthLine } from './table.ts';

/** `title` has a `#` for the size. */
export function sizesLine(title, size, through, usual, large) {
  const workload = `${title.replace('#', `${count(size)} → ${count(size * 10)}`)}, through ${through}`;
  return growthLine({ workload, usual, large, limit: 10 });
}

/** Times the sides that `sideOf` gives for `size` and for ten times it. Only the smaller one warms up. */
export async function atBothSizes(lab, title, size, sideOf, through = 'Vitest') {
  const sides = { usual: await sideOf(size), large: await sideOf(size * 10) };
  await runOnce(lab, sides.usual);
  const { usual, large } = await compare(oneRun(lab), sides);
  return [sizesLine(title, size, through, usual.ms, large.ms)];
}

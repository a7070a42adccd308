import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.ts';

// As in docs/contributing/architecture.md. A folder imports only from the layers above its own.
const LAYERS = [
  ['common'],
  ['options', 'answers', 'process', 'store', 'loader', 'console', 'results'],
  ['isolation'],
  ['workspace'],
  ['drivers'],
  ['replay'],
  ['engine'],
  ['host'],
  ['flow'],
  ['mine'],
  ['index.ts', 'scenes', 'testing', 'cli'],
  ['reporter'],
  ['plugin'],
];

const folderOf = path => path.replace(/^src\//, '').split('/')[0];
const layerOf = folder => LAYERS.findIndex(layer => layer.includes(folder));
const imports = globSync('{src,plugin,reporter}/**/*.ts', { cwd: ROOT }).flatMap(file =>
  [
    ...readFileSync(join(ROOT, file), 'utf8').matchAll(
      /^(?:(?:import|export|\}) .*from|import) '(.*)';$|\bimport\('([^']*)'\)/gm,
    ),
  ].map(match => ({ file, specifier: match[1] ?? match[2] })),
);
const ownImports = imports
  .filter(({ specifier }) => specifier.startsWith('.') && specifier.endsWith('.ts'))
  .map(({ file, specifier }) => ({ file, target: join(dirname(file), specifier) }));

test('imports point one way', () => {
  const between = ownImports
    .map(({ file, target }) => ({ file, from: folderOf(file), to: folderOf(target) }))
    .filter(({ from, to }) => from !== to);

  expect(between.length).toBeGreaterThan(100);
  expect(between.filter(({ from, to }) => layerOf(to) < 0 || layerOf(to) >= layerOf(from))).toEqual([]);
});

test('the folders of src/results import in one direction', () => {
  const order = ['stats', 'verdict.ts', 'report', 'gate', 'build.ts'];
  const rankOf = path => order.indexOf(path.split('/')[2]);
  const within = ownImports.filter(({ file, target }) => [file, target].every(path => path.startsWith('src/results/')));

  expect(within.length).toBeGreaterThan(20);
  expect(within.filter(({ file, target }) => rankOf(target) < 0 || rankOf(target) > rankOf(file))).toEqual([]);
});

test('no files import each other in a circle, type imports included', () => {
  const targetsOf = Map.groupBy(ownImports, ({ file }) => file);
  const visited = new Set();
  const circles = [];
  const visit = (file, path) => {
    if (path.includes(file)) return circles.push([...path.slice(path.indexOf(file)), file].join(' -> '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const { target } of targetsOf.get(file) ?? []) visit(target, [...path, file]);
  };
  for (const file of targetsOf.keys()) visit(file, []);

  expect(visited.size).toBeGreaterThan(100);
  expect(circles).toEqual([]);
});

test('nothing in src imports Vitest', () => {
  // The starter project is text, not an import of ours.
  const own = imports.filter(({ file }) => file.startsWith('src/') && !file.includes('/templates/'));

  expect(own.filter(({ specifier }) => /^@?vite/.test(specifier))).toEqual([]);
});

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/project.ts';

const read = path => readFileSync(join(ROOT, path), 'utf8');
const unindent = text => text.replace(/^ +/gm, '').trim();
const anchorsOf = path =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe.each(globSync(['*.md', 'docs/**/*.md', 'examples/*.md', 'test/*.md'], { cwd: ROOT }))('%s', page => {
  const text = read(page);

  test('shows each example as it is in its file', () => {
    const blocks = [...text.matchAll(/<!-- (examples\/\S+) -->\s+```\w+\n(.*?)```/gs)];

    expect(blocks).toHaveLength(text.split('<!-- examples/').length - 1);
    for (const [, file, code] of blocks) expect(unindent(read(file))).toContain(unindent(code));
  });

  test('links only to files and headings that exist', () => {
    const links = [...text.replace(/```.*?```|`[^`\n]*`/gs, '').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];

    const broken = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });

    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

import { isAbsolute } from 'node:path';
import picomatch from 'picomatch';
import { relativePath, withoutParents } from './paths.ts';

export type PathTest = (path: string) => boolean;

/** A folder's name stands for what is in it, and a glob that starts with `!` takes files away from the others. */
export function globMatcher(globs: readonly string[]): PathTest {
  if (globs.length === 0) return () => false;
  const wanted = globs.filter(glob => !isNegated(glob)).map(compile);
  const unwanted = globs.filter(isNegated).map(glob => compile(glob.slice(1)));
  return path => (wanted.length === 0 || wanted.some(test => test(path))) && !unwanted.some(test => test(path));
}

/** The option `inputs` as globs from `base`, which any glob library reads alike. Each also stands for what is below it. */
export function inputGlobs(inputs: readonly string[], base: string): string[] {
  return inputs.flatMap(input => {
    const sign = input.startsWith('!') ? '!' : '';
    const glob = input.slice(sign.length);
    const plain = (isAbsolute(glob) ? relativePath(base, glob) : glob.replace(/^\.\/|\/$/g, '')) || '**';
    return spellingsOf(plain).flatMap(form => [sign + form, `${sign}${form}/**`]);
  });
}

function isNegated(glob: string): boolean {
  return /^!(?!\()/.test(glob);
}

/** Web frameworks name folders `(shop)` and `[user-id]`, so brackets also match as they are. */
function spellingsOf(glob: string): string[] {
  return [...new Set([glob, glob.replace(/[()[\]]/g, '\\$&')])];
}

function compile(glob: string): PathTest {
  const plain = glob.normalize().replace(/^\.\/|\/$/g, '');
  if (plain === '' || plain === '.' || plain === '**' || plain === '**/*') return () => true;
  const isFolder = glob.endsWith('/') || !/[*?]/.test(plain.slice(plain.lastIndexOf('/') + 1));
  const forms = spellingsOf(plain).flatMap(form => (isFolder ? [form, `${form}/**`] : form));
  const test = picomatch(forms, { dot: true, windows: false, flags: 's' });
  // A glob that starts with `**` means any file, even one above step.cwd.
  return path => test((plain.startsWith('**/') ? withoutParents(path) : path).normalize());
}

import { withoutParents } from './paths.ts';

import picomatch from 'picomatch';

export type PathTest = (path: string) => boolean;

/** A folder's name stands for what is in it, and a glob that starts with `!` takes files away from the others. */
export function globMatcher(globs: readonly string[]): PathTest {
  if (globs.length === 0) return () => false;
  const isNegated = (glob: string): boolean => /^!(?!\()/.test(glob);
  const wanted = globs.filter(glob => !isNegated(glob)).map(compile);
  const unwanted = globs.filter(isNegated).map(glob => compile(glob.slice(1)));
  return path => (wanted.length === 0 || wanted.some(test => test(path))) && !unwanted.some(test => test(path));
}

function compile(glob: string): PathTest {
  const plain = glob.normalize().replace(/^\.\/|\/$/g, '');
  if (plain === '' || plain === '.' || plain === '**' || plain === '**/*') return () => true;
  const isFolder = glob.endsWith('/') || !/[*?]/.test(plain.slice(plain.lastIndexOf('/') + 1));
  // Web frameworks name folders `(shop)` and `[user-id]`, so brackets also match as they are.
  const forms = [plain, plain.replace(/[()[\]]/g, '\\$&')].flatMap(form => (isFolder ? [form, `${form}/**`] : form));
  const test = picomatch(forms, { dot: true, windows: false, flags: 's' });
  // A glob that starts with `**` means any file, even one above step.cwd.
  return path => test((plain.startsWith('**/') ? withoutParents(path) : path).normalize());
}

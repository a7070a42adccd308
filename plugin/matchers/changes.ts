import picomatch from 'picomatch';
import type { Change, StepEvidence } from '../../src/shared/steps.ts';
import { truncate } from '../../src/shared/text/format.ts';
import { plainLine, plainText } from '../../src/shared/text/plain.ts';
import { list, MAX_LISTED, show, stepsOf, type Verdict, verdict } from './verdict.ts';

export type Globs = string | readonly string[];

export const changeMatchers = {
  toHaveChanged(received: unknown, ...globs: (Globs | undefined)[]): Verdict {
    const matches = globs.length === 0 ? () => true : matcherOf('toHaveChanged', globs);
    const steps = stepsOf('toHaveChanged', received);
    const changes = steps.flatMap(step => step.changes);
    const found = changes.filter(change => pathsOf(change).some(matches));
    const pass = found.length > 0;
    return verdict(pass, `to have changed ${globs.flat().map(show).join(', ') || 'a file'}`, () =>
      describeChanges('It changed', pass ? found : changes, steps),
    );
  },

  toHaveChangedOnly(received: unknown, ...globs: Globs[]): Verdict {
    const matches = matcherOf('toHaveChangedOnly', globs);
    const steps = stepsOf('toHaveChangedOnly', received);
    const changes = steps.flatMap(step => step.changes);
    const others = changes.filter(change => !pathsOf(change).every(matches));
    return verdict(
      changes.length > 0 && others.length === 0,
      `to have changed only ${globs.flat().map(show).join(', ')}`,
      () =>
        others.length > 0
          ? describeChanges('Outside of that, it changed', others, steps)
          : describeChanges('It changed', changes, steps),
    );
  },
};

/** A folder's name stands for what is in it, and a glob that starts with `!` takes files away from the others. */
function matcherOf(matcher: string, given: (Globs | undefined)[]): (path: string) => boolean {
  const globs = given.flat();
  if (globs.length === 0 || !globs.every(isRelativeGlob)) {
    throw new TypeError(
      `${matcher} needs globs relative to step.cwd, such as "src/**", and got ${globs.map(show).join(', ') || 'none'}.`,
    );
  }
  const isNegated = (glob: string): boolean => /^!(?!\()/.test(glob);
  const wanted = globs.filter(glob => !isNegated(glob)).map(compile);
  const unwanted = globs.filter(isNegated).map(glob => compile(glob.slice(1)));
  return path => (wanted.length === 0 || wanted.some(test => test(path))) && !unwanted.some(test => test(path));
}

function isRelativeGlob(glob: unknown): glob is string {
  return typeof glob === 'string' && !/^!?(?:$|\/|\w:[/\\])/.test(glob);
}

function compile(glob: string): (path: string) => boolean {
  const plain = glob.normalize().replace(/^\.\/|\/$/g, '');
  if (plain === '' || plain === '.' || plain === '**' || plain === '**/*') return () => true;
  const isFolder = glob.endsWith('/') || !/[*?]/.test(plain.slice(plain.lastIndexOf('/') + 1));
  // Web frameworks name folders `(shop)` and `[user-id]`, so brackets also match as they are.
  const forms = [plain, plain.replace(/[()[\]]/g, '\\$&')].flatMap(form => (isFolder ? [form, `${form}/**`] : form));
  const test = picomatch(forms, { dot: true, windows: false, flags: 's' });
  // `**` never climbs, yet a glob that starts with it means any file, one above step.cwd too.
  return path => test((plain.startsWith('**/') ? path.replace(/^(?:\.\.\/)+/, '') : path).normalize());
}

function pathsOf({ path, from }: Change): string[] {
  return from === undefined ? [path] : [from, path];
}

function describeChanges(lead: string, changes: Change[], steps: readonly StepEvidence[]): string {
  if (changes.length === 0) return `It changed no file. It said: ${truncate(plainLine(steps.at(-1)!.text), 300)}`;
  const lines = list(lead, 'file', changes, change => `${change.kind} ${pathsOf(change).join(' → ')}`);
  const sections = steps.flatMap(step => step.diff.split(/^(?=diff --git )/m));
  const shown = changes.slice(0, MAX_LISTED);
  const diff = sections.filter(section => shown.some(({ path }) => section.split('\n', 1)[0]!.endsWith(` b/${path}`)));
  return `${lines}\n\n${truncate(plainText(diff.join('')), 3000)}`.trimEnd();
}

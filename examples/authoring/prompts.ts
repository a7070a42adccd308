const RULES = 'Use no dependencies.';

export const IMPLEMENT = `Write slug.mjs, whose slug(text) joins a text's words in lower case with dashes. ${RULES}`;

export const EXPLAIN = 'Say what you wrote, and name the inputs that it does not handle.';

export function repair(tests: string[]): string {
  return `The tests fail. Fix slug.mjs. ${RULES}\n\nThese don't pass:\n${tests.join('\n')}`;
}

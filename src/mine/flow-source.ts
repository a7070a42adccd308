// The flow file of a mined task. Text from a commit goes only into string literals.
import { relative } from 'node:path';
import { INSTRUCTION_GLOBS, type Task, type TestPlan } from './task.ts';

/** What would end a literal, or hide or reorder its text in an editor. */
const UNSAFE = /[\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

export interface FlowText {
  title: string;
  prompt: string;
  isThin: boolean;
  tests: string[];
}

/** `dir` is the folder that the file goes in. */
export function flowSource({ commit, hidden }: Task, plan: TestPlan, dir: string, text: FlowText): string {
  const entries = (keys: string[], value: string): string[] => keys.map(key => `${quote(key)}: ${value}`);
  const packages = Object.entries(plan.packages).map(
    ([target, source]) =>
      `${quote(target)}: ${source && `{ link: ${quote(relative(dir, source.link).replaceAll('\\', '/'))} }`}`,
  );
  const overlay = [...entries(INSTRUCTION_GLOBS, 'today'), ...packages];
  const warning = text.isThin
    ? '// TODO: this prompt is too thin to say what the tests expect. Describe the behaviour.\n'
    : '';
  const setup = plan.setup.length > 0 ? `\n    setup: [${plan.setup.map(quote).join(', ')}],` : '';
  return `// Written by \`atf mine\`, and yours to edit.
import { flow } from 'agenttaskflow';

${warning}const PROMPT = ${multiline(text.prompt)};

const fix = { git: '${commit.id}' };
const today = { git: 'working-tree' };

flow(
  {
    name: ${quote(text.title)},
    workspace: { git: '${commit.parents[0]}' },${setup}
    overlay: {${block(overlay, 4)}},
    approvals: 'auto',
  },
  step => {
    step(PROMPT);
    step.verify(${quote(plan.test)}, {
      name: 'hidden tests',
      hidden: {${block(entries(hidden, 'fix'), 6)}},
      junit: ${quote(plan.junit)},
      // These fail without the change. Every other test must go on passing.
      tests: [${block(text.tests.map(quote), 6)}],
    });
  },
);
`;
}

function block(items: string[], indent: number): string {
  const margin = `\n${' '.repeat(indent)}`;
  return items.map(item => `${margin}  ${item},`).join('') + margin;
}

function quote(text: string): string {
  return `'${escape(text).replaceAll("'", "\\'")}'`;
}

function multiline(text: string): string {
  return `\`${text
    .split('\n')
    .map(escape)
    .join('\n')
    .replace(/`|\$(?=\{)/g, '\\$&')}\``;
}

function escape(text: string): string {
  return text.replace(UNSAFE, char => (char === '\\' ? '\\\\' : `\\u{${char.codePointAt(0)!.toString(16)}}`));
}

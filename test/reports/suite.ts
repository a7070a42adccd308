// A user's project whose agent passes, fails or meets an outage as a test tells it to.
import { config, createProject } from '../support/project.ts';

const MODEL = `
const results = JSON.parse(process.env.RESULTS ?? '{}');
const asked = (globalThis.asked ??= new Map());

export default ({ text }) => {
  const [question, name, cell] = /Is (\\S+) fine in (\\S+)\\?/.exec(text);
  const count = asked.get(question) ?? 0;
  asked.set(question, count + 1);
  const letters = results[name + ':' + cell] ?? results[name] ?? 'P';
  const letter = letters[count % letters.length];
  if (letter === 'I') return { status: 402, message: 'The quota is used up' };
  return { text: JSON.stringify({ reason: 'as told', answer: letter === 'P' }), usage: { input: 10, output: 5 } };
};
`;

const SCRIPTED = { provider: 'scripted', script: './model.ts' };

/** A file of one-step flows. The step of the first is on line 4. */
export function flowFile(names, options = {}) {
  const flows = names.map(
    name =>
      `flow(${JSON.stringify({ name, ...options })}, step => {\n  step.assert(\`Is ${name} fine in \${step.cell}?\`);\n});\n`,
  );
  return `import { flow } from 'agenttaskflow';\n\n${flows.join('')}`;
}

export function suiteConfig(options = {}) {
  return config({ agent: SCRIPTED, concurrency: 1, ...options });
}

export function createSuite(files, { vitest, streamsApart, ...options } = {}) {
  const project = createProject(
    { 'vitest.config.ts': suiteConfig(options), 'model.ts': MODEL, ...files },
    { vitest, streamsApart },
  );
  const report = () => project.readJson('.agenttaskflow/report.json');
  return {
    ...project,
    report,
    outcomes: () => Object.fromEntries(report().flows.map(flow => [flow.name, flow.outcome])),
  };
}

/** The environment in which each flow's trials end in turn as its letters say: Passed, Failed or Inconclusive. */
export function results(letters, env = {}) {
  return { RESULTS: JSON.stringify(letters), ...env };
}

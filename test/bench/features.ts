// What a flow does, at a usual size and at ten times it, in each way of running a flow.
import { writeImage } from '../isolation/image.ts';
import { config } from '../support/project.ts';
import { atBothSizes } from './harness/growth.ts';
import { prints } from './harness/measure.ts';
import { flowsSide, INSTANT_AGENT } from './sides/ours.ts';
import { ANSWER_MODULE, fixtureFiles } from './sides/workload.ts';

/** `model` and `flow` are source text. The flow checks its answers, and runs unchanged in each of `WAYS`. */
const longAnswers = kilobytes => ({
  shared: `const padding = '\\nThe parser now keeps "comments", and café.ts passes.'.repeat(${kilobytes * 20}).slice(0, ${kilobytes}e3);`,
  model: 'request => answer(request) + padding + "."',
  flow: `for (let turn = 0; turn < 10; turn++) equal(step(promptFor(0, turn)), expectedAnswer(0, turn) + padding + '.');`,
});

const bigSchemas = fields => ({
  shared: `const each = make => Object.fromEntries(Array.from({ length: ${fields} }, (_, index) => ['field' + index, make(index)]));
const valueAt = turn => each(index => ({ turn, level: index % 2 ? 'low' : 'high', notes: ['note ' + index] }));`,
  imports: "import { z } from 'zod';",
  model: '({ history }) => JSON.stringify(valueAt(history.length / 2))',
  flow: `const schema = z.object(each(() => z.object({ turn: z.int(), level: z.enum(['low', 'high']), notes: z.array(z.string()) })));
  for (let turn = 0; turn < 10; turn++) deepEqual(step.data(promptFor(0, turn), schema), valueAt(turn));`,
});

const bigFixture = size => ({
  files: fixtureFiles(size, 'fixture'),
  options: { workspace: './fixture', approvals: 'auto' },
  model: `request => request.toolResults.length ? answer(request) : { exec: 'echo edit > new-' + request.history.length / 2 }`,
  flow: `for (let turn = 0; turn < 3; turn++) {
    equal(step(promptFor(0, turn)), expectedAnswer(0, turn));
    deepEqual(step.last.changes.map(change => change.path), ['new-' + turn]);
  }`,
});

const CHECKED = { workspace: { files: { 'a.txt': 'a' } } };
const manyChecks = (checks, isolation = true) => ({
  options: { ...CHECKED, isolation },
  model: 'answer',
  // The project is hidden from a box and a container, and from nothing else.
  flow: `for (let check = 0; check < ${checks}; check++)
    equal(step.exec('sh', ['-c', 'cat a.txt "$0"/package.json; true', process.cwd()]).stdout, 'a');`,
});

const hiddenTests = size => ({
  files: { ...fixtureFiles(size, 'fixture'), 'hidden/check.sh': 'cat new-*' },
  options: bigFixture(0).options,
  model: bigFixture(0).model,
  flow: `for (let turn = 0; turn < 3; turn++) {
    step(promptFor(0, turn));
    equal(step.verify('sh tests/check.sh', { hidden: { tests: './hidden' } }).stdout, 'edit\\n'.repeat(turn + 1));
  }`,
});

const WAYS = {
  Vitest: (lab, project) => flowsSide(lab, project('main.flow.ts'), { flows: 1 }),
  '`atf`': (lab, project) => ({ ...project('main.ts'), args: [lab.atf, 'main.ts'], proves: prints(/^All checked$/m) }),
  'the library': (_, project) => ({ ...project('main.mjs'), args: ['main.mjs'], proves: prints(/^All checked$/m) }),
};

export const rows = {
  'long-answers': lab => everyWay(lab, '10 answers of # kB', 100, longAnswers),
  'big-schemas': lab => everyWay(lab, '10 answers to a schema of # objects', 100, bigSchemas),
  'big-fixture': lab => everyWay(lab, '3 edits in a fixture of # files', 1000, bigFixture),
  verify: lab => everyWay(lab, '3 edits, each with `step.verify`, in # files', 1000, hiddenTests),
  boxes: lab => everyWay(lab, '# `step.exec` in a box', 10, manyChecks),
  containers: lab => {
    const image = lab.project('image');
    const { isolation, env, podman } = writeImage(image.dir, image.env);
    lab.defer(() => podman('rmi', '--all', '--force'));
    const inContainer = checks => ({ ...manyChecks(checks, isolation), env });
    return everyWay(lab, '# `step.exec` in a container', 2, inContainer);
  },
};

async function everyWay(lab, title, size, feature) {
  const lines = [];
  for (const [through, sideOf] of Object.entries(WAYS)) {
    const sized = amount => sideOf(lab, main => projectOf(lab, `${feature.name} ${amount}`, feature(amount), main));
    lines.push(...(await atBothSizes(lab, title, size, sized, through)));
  }
  return lines;
}

function projectOf(lab, name, { shared = '', imports = '', model, flow, options, files, env }, main) {
  const project = lab.project(`${name} ${main}`, {
    ...ANSWER_MODULE,
    ...files,
    'vitest.config.ts': config(),
    'model.mjs': `import answer from './answer.mjs';\n${shared}\nexport default ${model};\n`,
    [main]: `import { deepEqual, equal } from 'node:assert/strict';
import { flow } from 'agenttaskflow';
import { expectedAnswer, promptFor } from './answer.mjs';
${imports}
${shared}
flow(${JSON.stringify({ ...INSTANT_AGENT, ...options })}, step => {
  ${flow}
  console.log('All checked');
});
`,
  });
  return { ...project, env: { ...project.env, ...env } };
}

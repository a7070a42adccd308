// Workspaces against `cp -a` and git, and trials on a project with many packages.
import { deepEqual, equal } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Workspaces } from '../../src/workspace/index.ts';
import { config, writeFiles } from '../support/project.ts';
import { oneRun, withSamples } from './harness/lab.ts';
import { compare, sample } from './harness/measure.ts';
import { count, duration, targetLine } from './harness/table.ts';
import { flowsSide, INSTANT_AGENT } from './sides/ours.ts';
import { ANSWER_MODULE, fixtureFiles, gitIn, range } from './sides/workload.ts';

const ALLOWANCE_MS = 50;
const EDITED = 'package-0/folder-0/file-0.js';
const [TRIALS, PACKAGE_FILES, SPEED_UP] = [6, 30_000, 3];

export const rows = {
  'workspace-50': lab => withFixture(lab, 50),
  'workspace-20000': lab => withFixture(withSamples(lab, 1), 20_000),
  'workspace-diff': rewritingFiles,
  'workspace-setup': lab => onLargeSetup(oneRun(lab)),
};

/** A folder that git tracks from outside, and a way to make workspaces of it. */
function fixtureOf(lab, name, files) {
  const project = lab.project(name, files);
  const { dir, env } = project;
  const source = join(dir, 'fixture');
  const git = gitIn(project, `--git-dir=${dir}/git`, `--work-tree=${source}`);
  git('init', '-q', '-b', 'main');
  git('add', '-A');
  git('commit', '-qm', 'fixture');

  const workspaces = new Workspaces();
  const made = [];
  // Nothing is removed between rounds, because a file system is slow to reuse what it has just freed.
  lab.defer(async () => {
    for (const workspace of made) await workspace.remove();
    await workspaces.dispose();
  });
  const create = async () => {
    made.push(await workspaces.create({ source, cwd: dir, stateDir: join(dir, 'state'), inheritedEnv: env }));
    return made.at(-1);
  };
  return { dir, source, git, create };
}

const limitLine = (workload, ours, against, theirs, limit) =>
  targetLine({
    workload,
    ours,
    against,
    theirs,
    target: `${limit}x + ${ALLOWANCE_MS} ms`,
    met: ours <= limit * theirs + ALLOWANCE_MS,
  });

async function withFixture(lab, files) {
  const fixture = fixtureOf(lab, `fixture of ${files}`, fixtureFiles(files, 'fixture'));
  const { dir, source, git } = fixture;
  let copies = 0;
  const times = await sample(lab, async () => {
    const [cp] = await timed(() => execFileSync('cp', ['-a', source, join(dir, `copy-${copies++}`)]));
    const [create, workspace] = await timed(fixture.create);
    const [before, mark] = await timed(() => workspace.mark());
    for (const root of [source, workspace.dir]) appendFileSync(join(root, EDITED), '// An edit\n');
    const [status] = await timed(() => git('status', '--porcelain'));
    const [after, { changes }] = await timed(() => workspace.changesSince(mark));
    deepEqual(
      changes.map(change => change.path),
      [EDITED],
    );
    // A step costs two looks at the workspace, one before it and one after.
    return { cp, create, status, changes: before + after };
  });

  return [
    limitLine(`making a workspace, ${count(files)} files`, times.create, '`cp -a`', times.cp, 1.2),
    limitLine(`finding a step's changes, ${count(files)} files`, times.changes, '`git status`', times.status, 2),
  ];
}

/** As a formatter would: the indented lines change, and those between them stay. */
async function rewritingFiles(lab) {
  const textOf = (file, indent) =>
    range(600)
      .map(n => `function f${file}_${n}(a) {\n${indent}const b = a * ${n};\n${indent}return b;\n}\n\n`)
      .join('');
  const filesOf = (indent, root = '') => Object.fromEntries(range(5).map(n => [`${root}${n}.js`, textOf(n, indent)]));
  const { source, git, create } = fixtureOf(lab, 'five long files', filesOf('  ', 'fixture/'));
  // Ours is cut after it has been worked out, so only the start of each file's can be compared.
  const openings = diff => String(diff).match(/^@@ .*(?:\n.*){100}/gm);

  const { ours, theirs } = await sample(lab, async () => {
    writeFiles(source, filesOf('  '));
    const workspace = await create();
    const mark = await workspace.mark();
    for (const root of [source, workspace.dir]) writeFiles(root, filesOf('\t'));
    const [theirs, expected] = await timed(() => git('diff'));
    const [ours, { diff }] = await timed(() => workspace.changesSince(mark));
    deepEqual(openings(diff), openings(expected));
    equal(openings(diff).length, 5);
    return { ours, theirs };
  });
  return [limitLine('the diff of five reindented files of 3,000 lines', ours, '`git diff`', theirs, 1)];
}

async function onLargeSetup(lab) {
  const packages = lab.project('packages', fixtureFiles(PACKAGE_FILES, 'node_modules'));
  const setup = [`cp -r ${packages.dir}/node_modules .`];
  const side = () => {
    const project = lab.project('trials on a large setup', {
      ...ANSWER_MODULE,
      ...fixtureFiles(50, 'fixture'),
      'fixture/.gitignore': 'node_modules\n',
      'vitest.config.ts': config({ agent: INSTANT_AGENT, concurrency: 1 }),
      'model.mjs': `import answer from './answer.mjs';
export default request =>
  request.toolResults.length ? answer(request) : { exec: 'cp node_modules/${EDITED} new-' + request.history.length / 2 };
`,
      'setup.flow.ts': `import { flow } from 'agenttaskflow';
import { expect } from 'vitest';
import { expectedAnswer, promptFor } from './answer.mjs';

flow({ workspace: './fixture', setup: ${JSON.stringify(setup)}, approvals: 'auto', trials: ${TRIALS} }, step => {
  for (let turn = 0; turn < 3; turn++) {
    expect(step(promptFor(0, turn))).toBe(expectedAnswer(0, turn));
    expect(step.last.changes).toMatchObject([{ path: 'new-' + turn }]);
  }
});
`,
    });
    return flowsSide(lab, project, { flows: 1, trials: TRIALS });
  };
  const { ours, other } = await compare(lab, { ours: side(), other: lab.other(side) });
  const workload = `${TRIALS} trials in turn of 3 steps, on a \`setup\` of ${count(PACKAGE_FILES)} files`;
  if (!other) return [{ Workload: workload, Ours: duration(ours.ms), Result: 'no target without --against' }];
  const target = `${SPEED_UP}x faster than 0.1.0`;
  const met = SPEED_UP * ours.ms <= other.ms;
  return [targetLine({ workload, ours: ours.ms, against: 'the other version', theirs: other.ms, target, met })];
}

async function timed(work) {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

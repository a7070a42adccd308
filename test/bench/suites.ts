// What a whole suite or a command does, at a usual size and at ten times it.
import { once } from 'node:events';
import { appendFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { config, writeFiles } from '../support/project.ts';
import { atBothSizes, sizesLine } from './harness/growth.ts';
import { failure, prints, runOnce, sample, start } from './harness/measure.ts';
import {
  flowsCommand,
  flowsSide,
  INSTANT_AGENT,
  modelFiles,
  oursInVitest,
  readReport,
  testsPassed,
} from './sides/ours.ts';
import { gitIn, range } from './sides/workload.ts';

const suite = (files, steps = 5) => ({ agent: 'instant', files, steps });

const withEnv = (side, env) => ({ ...side, env: { ...side.env, ...env } });
const alsoProving = (side, holds) => ({ ...side, proves: output => side.proves(output) && holds(output) });

export const rows = {
  'many-cells': lab =>
    atBothSizes(lab, '10 files in # cells', 3, cells =>
      oursInVitest(lab, suite(10), { matrix: Object.fromEntries(range(cells).map(cell => [`cell-${cell}`, {}])) }),
    ),
  'many-trials': lab =>
    atBothSizes(lab, '10 files of # trials', 10, trials =>
      oursInVitest(lab, suite(10), { agent: { ...INSTANT_AGENT, trials } }),
    ),
  'vitest-list': lab =>
    atBothSizes(lab, '`vitest list` of # files', 50, files => ({
      ...oursInVitest(lab, suite(files)),
      args: flowsCommand(lab, 'list'),
      proves: output => new Set(output.match(/conversation \d+$/gm)).size === files,
    })),
  'watch-rerun': async lab => [
    sizesLine(
      'a rerun in watch mode of one of # files',
      50,
      'Vitest',
      await timeRerun(lab, 50),
      await timeRerun(lab, 500),
    ),
  ],
  concurrent: lab => atBothSizes(lab, '# cases of `flow.concurrent.each`', 200, cases => concurrentCases(lab, cases)),
  recording: lab => atBothSizes(lab, 'recording # files in a repository', 50, files => recording(lab, files)),
  'on-demand': lab => atBothSizes(lab, '# flows that need more trials', 3, files => inDoubt(lab, files)),
  resume: lab => atBothSizes(lab, 'resuming 10 files of # finished trials', 5, trials => resuming(lab, trials)),
  traces: lab => atBothSizes(lab, '# files x 5 steps with `traces`', 50, files => tracing(lab, files)),
  mine: lab => atBothSizes(lab, 'mining # commits', 3, commits => mining(lab, commits), '`atf mine`'),
};

function concurrentCases(lab, cases) {
  const project = lab.project(`${cases} concurrent cases`, {
    ...modelFiles(),
    'vitest.config.ts': config({ agent: INSTANT_AGENT }),
    'cases.flow.ts': `import { flow } from 'agenttaskflow';
import { expect } from 'vitest';
import { expectedAnswer, promptFor } from './answer.mjs';

flow.concurrent.each([...Array(${cases}).keys()])({ name: 'case %s' }, (step, index) => {
  for (let turn = 0; turn < 5; turn++) expect(step(promptFor(index, turn))).toBe(expectedAnswer(index, turn));
});
`,
  });
  return flowsSide(lab, project, { flows: cases });
}

/** Git lists the recordings of the first run, which the timed one replaces. */
async function recording(lab, files) {
  const side = withEnv(oursInVitest(lab, suite(files)), { ATF_REPLAY: 'record' });
  gitIn(side)('init', '-q');
  await runOnce(lab, side);
  return alsoProving(side, () => readdirSync(join(side.dir, 'flows/__recordings__')).length === files);
}

/** Each flow has passed ten times, and now fails its first trial only. Each recovers, and the suite is worse. */
async function inDoubt(lab, files) {
  const steady = oursInVitest(lab, suite(files, 1), { agent: { ...INSTANT_AGENT, trials: 10 } });
  await runOnce(lab, steady);
  await runOnce(lab, { ...steady, args: [lab.atf, 'baseline'], resumes: true, proves: prints(/^Saved/) });
  writeFiles(steady.dir, {
    'vitest.config.ts': config({ agent: INSTANT_AGENT, baseline: 'flows.baseline.json' }),
    'model.mjs': `import answer from './answer.mjs';
const asked = new Set();
export default request => (asked.has(request.text) ? answer(request) : (asked.add(request.text), 'A slip'));
`,
  });
  const recovered = ({ added, rate }) => added > 0 && rate.passed === added;
  return {
    ...steady,
    exitCode: 1,
    proves: output => testsPassed(files)(output) && readReport(steady).flows.every(recovered),
  };
}

async function resuming(lab, trials) {
  const side = oursInVitest(lab, suite(10), { agent: { ...INSTANT_AGENT, trials } });
  await runOnce(lab, side);
  const ranNothing = () => readReport(side).flows.every(flow => flow.resumed === trials);
  return alsoProving({ ...withEnv(side, { ATF_RESUME: '1' }), resumes: true }, ranNothing);
}

async function tracing(lab, files) {
  const names = [];
  const receive = async (request, response) => {
    const { resourceSpans } = await json(request);
    for (const { spans } of resourceSpans[0].scopeSpans) names.push(...spans.map(span => span.name));
    response.end('{}');
  };
  const collector = createServer((request, response) => void receive(request, response)).listen(0, '127.0.0.1');
  await once(collector, 'listening');
  lab.defer(() => collector.close());
  const side = withEnv(oursInVitest(lab, suite(files), { traces: true }), {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
  });
  return alsoProving(side, () => names.splice(0).filter(name => name.startsWith('invoke_agent')).length === files * 5);
}

/** Each commit adds a function and its test. */
function mining(lab, commits) {
  const project = lab.project(`history of ${commits}`);
  const git = gitIn(project);
  git('init', '-q', '-b', 'main');
  for (const index of range(commits + 1)) {
    writeFiles(project.dir, {
      'src/math.js': range(index + 1)
        .map(factor => `export const times${factor} = n => n * ${factor};\n`)
        .join(''),
      'test/math.test.js': `import { equal } from 'node:assert';
import { test } from 'node:test';
import * as math from '../src/math.js';
${range(index + 1)
  .map(factor => `test('times ${factor}', () => equal(math.times${factor}(2), ${2 * factor}));\n`)
  .join('')}`,
    });
    git('add', '-A');
    git('commit', '-qm', `Add a function that multiplies by ${index}`);
  }
  const test = 'node --test --test-reporter=junit --test-reporter-destination=junit.xml';
  return {
    ...project,
    args: [lab.atf, 'mine', 'HEAD', '--test', test, '--junit', 'junit.xml'],
    // It saves its verdicts in the cache, to go on from there.
    stale: [join(project.dir, 'flows'), join(project.env.TMPDIR, `agenttaskflow-cache-${process.getuid?.()}/mined`)],
    proves: prints(new RegExp(`^${commits} tasks in`, 'm')),
  };
}

/** From saving a flow file until Vitest waits again. */
async function timeRerun(lab, files) {
  const side = { ...oursInVitest(lab, suite(files)), args: flowsCommand(lab, 'watch') };
  const { child, output } = start(lab, side);
  const closed = once(child, 'close');
  let seen = 0;
  const finished = async flows => {
    while (!/(Waiting|Watching) for file changes/.test(output().slice(seen))) {
      const ended = await Promise.race([once(child.stdout, 'data').then(() => false), closed]);
      if (ended) throw failure(side, 'stopped watching', output());
    }
    if (!testsPassed(flows)(output().slice(seen))) throw failure(side, `did not pass ${flows} flows`, output());
    seen = output().length;
  };

  try {
    await finished(files);
    const { ms } = await sample(lab, async () => {
      // The watcher ignores a change that follows the last one too closely.
      await sleep(500);
      const savedAt = performance.now();
      appendFileSync(join(side.dir, 'flows/0.flow.ts'), '// An edit\n');
      await finished(1);
      return { ms: performance.now() - savedAt };
    });
    return ms;
  } finally {
    child.kill();
    await closed;
  }
}

// Recorded on the real CLIs, and replayed where there are none.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createProject, ROOT } from '../support/project.ts';
import { INIT, sh } from '../workspace/support.ts';
import { CLIS, errorOf, pathWithoutClis, replayProject, sourcesOf, withoutTimes } from './support.ts';

const FLOWS = String.raw`import { z } from 'zod';

flow({ name: 'edits', workspace: './fixture', approvals: 'auto' }, step => {
  step("run echo new >> a.txt && rm gone && mv old renamed && chmod +x run.sh && printf '\\0\\377' > blob && ln -s a.txt link && pwd > where");
  expect(step.last).toHaveRun('chmod +x');
  expect(step.last.changes).toMatchSnapshot();
  expect(step.exec('./run.sh').stdout).toBe('first\r\nnew\n');
  expect([...fs.readFileSync(step.cwd + '/blob')]).toEqual([0, 255]);
  expect(fs.readFileSync(step.cwd + '/where', 'utf8')).toBe(step.cwd + '\n');
  step.copy('./hidden');
  expect(step('say ' + step.cwd + '/a.txt {{workspace}}')).toBe(step.cwd + '/a.txt {{workspace}}');
  step('run echo again > a.txt; exit 3');
  expect(step.last).toHaveChangedOnly('a.txt');
  expect(step.last.commands).toMatchObject([{ exitCode: 3 }]);
  step.exec('node', ['-p', '"took " + Math.random().toFixed(9) + "ms"']);
  step.judge('It worked in ' + step.cwd);
});

flow({ name: 'asks', workspace: { files: {} }, approvals: ({ command }) => (command.includes('no') ? 'deny' : 'allow'), answers: () => 'blue' }, step => {
  step('run touch yes');
  step('run touch no');
  expect(fs.readdirSync(step.cwd).filter(name => name[0] !== '.')).toEqual(['yes']);
  expect(step('ask Which colour?')).toBe('blue it is');
});

flow({ name: 'first' }, step => {
  expect(step.data('say seven', z.object({ n: z.number() }))).toMatchSnapshot();
  expect(step.last.corrections).toBe(1);
  step.judge('It counted', { agent: { provider: step.cell === 'codex' ? 'claude' : 'codex' } });
});
flow({ name: 'second' }, step => void expect(step('recall')).toContain('say seven'));
`;

const evidenceOf = ({ flows }) =>
  JSON.stringify(
    Object.entries(flows).map(([name, { trials }]) => [
      name,
      trials[0].steps.map(
        ({ kind, name, status, value, corrections, changes, commands, tools, approvals, diff, usage }) => {
          return { kind, name, status, value, corrections, changes, commands, tools, approvals, diff, usage };
        },
      ),
    ]),
    undefined,
    1,
  ).replace(/\/[\w/-]*atf-workspace-\w+/g, 'WORKSPACE');

test('flows replay in a clone at another path with no CLI, and a second recording is the same', async () => {
  const fixture = { 'a.txt': 'first\r\n', gone: 'x', old: 'old', 'run.sh': '#!/bin/sh\ncat link\n' };
  const files = Object.fromEntries(Object.entries(fixture).map(([path, text]) => [`fixture/${path}`, text]));
  const project = replayProject({ 'a.flow.ts': FLOWS, 'hidden/test.js': 'hidden', ...files }, { matrix: CLIS });
  const live = await project.pass('record');
  const first = project.recordings();
  expect(Object.keys(first)).toHaveLength(6);
  expect(JSON.stringify(first)).not.toContain(project.dir);

  sh(project.dir, INIT);
  const clone = replayProject({}, { matrix: CLIS }, { prefix: 'a clone é-' });
  sh(clone.dir, `rm -r ./* && git clone -q '${project.dir}' .`);
  const noClis = { PATH: pathWithoutClis(), CI: '1' };
  const replayed = await clone.pass('replay', [], noClis);
  expect(replayed.asked).toEqual([]);
  expect(new Set(Object.values(sourcesOf(replayed)))).toEqual(new Set(['replayed']));
  expect(evidenceOf(replayed)).toBe(evidenceOf(live));
  expect(replayed.flows['edits [codex]'].recording).toEqual({ model: expect.any(String), date: expect.any(String) });

  clone.edit('a.flow.ts', "'codex' ? 'claude' : 'codex'", "'codex' ? 'codex' : 'claude'");
  const otherJudge = await clone.run('replay', ['-t', 'first'], noClis);
  expect(errorOf(otherJudge.flows['first [codex]']).message).toContain('- provider: "claude"\n  + provider: "codex"');

  await project.pass('record');
  for (const [path, text] of Object.entries(project.recordings())) {
    expect(text).not.toBe(first[path]);
    expect(withoutTimes(text)).toBe(withoutTimes(first[path]));
  }
});

test('the example records on both CLIs and then replays without them', async () => {
  const project = createProject({});
  for (const path of ['replay', 'scripted.ts', 'vitest.config.ts']) {
    cpSync(join(ROOT, 'examples', path), join(project.dir, path), { recursive: true });
  }
  const live = await project.flows([], { ATF_REPLAY: 'auto' });
  expect(live.exitCode, live.output).toBe(0);
  expect(live.output).toContain('Recorded 2 conversations.');
  const replayed = await project.flows([], { ATF_REPLAY: 'auto', PATH: pathWithoutClis() });
  expect(replayed.exitCode, replayed.output).toBe(0);
  expect(replayed.output).toContain('2 trials replayed');
});

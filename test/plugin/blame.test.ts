import { describe, expect, test } from 'vitest';
import { DRAW, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const trialsOf = flow => flow.trials.map(trial => trial.outcome);

/** A plain model, which counts as live. It is down for prompts that start with "down". */
const LIVE_MODEL = `const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
async function doStream({ prompt }) {
  const text = prompt.at(-1).content[0].text;
  if (text.startsWith('down')) throw Object.assign(new Error('upstream broke'), { name: 'AI_APICallError', statusCode: 400 });
  const delta = text.includes('<rubric>') ? '{"reason":"fine","score":1,"pass":true}' : 'up';
  const parts = [{ type: 'text-start', id: '1' }, { type: 'text-delta', id: '1', delta }, { type: 'text-end', id: '1' }];
  return { stream: ReadableStream.from([...parts, { type: 'finish', finishReason: { unified: 'stop' }, usage }]) };
}
export default { specificationVersion: 'v3', provider: 'test', modelId: 'live', supportedUrls: {}, doStream };`;

test('a live outage that no later turn recovered from is inconclusive, even when it is caught', async () => {
  const swallow = `try { step('down'); } catch {}`;
  const project = flowProject(
    {
      'live.mjs': LIVE_MODEL,
      'a.flow.ts': `
        flow({ name: 'swallowed' }, step => { ${swallow} });
        flow({ name: 'recovered' }, step => { ${swallow} step('again'); });
        flow({ name: 'only the judge answers' }, step => { ${swallow} step.judge('Good'); });
        flow({ name: 'only a program runs' }, step => { ${swallow} step.exec('true'); });
        flow({ name: 'fails for want of the answer' }, step => { ${swallow} expect(undefined).toBe('up'); });
        flow({ name: 'played', provider: 'scripted', script: './model.ts' }, step => { try { step('fail 500'); } catch {} });`,
    },
    { agent: { provider: 'model', model: './live.mjs', script: undefined } },
  );

  const { outcomes, flows, exitCode } = await project.run();

  expect(outcomes).toEqual({
    swallowed: 'inconclusive',
    recovered: 'passed',
    'only the judge answers': 'inconclusive',
    'only a program runs': 'inconclusive',
    'fails for want of the answer': 'inconclusive',
    played: 'passed',
  });
  expect(flows.swallowed.trials[0].fatal).toBeUndefined();
  expect(exitCode).not.toBe(0);
});

test('a flow on one model object goes on after another object of the same name had a bad key', async () => {
  const project = flowProject(
    {
      'live.mjs': LIVE_MODEL,
      'a.flow.ts': `import model from './live.mjs';
        const refuse = async () => { throw Object.assign(new Error('bad key'), { name: 'AI_APICallError', statusCode: 401 }); };
        flow.async({ name: 'bad', model: { ...model, doStream: refuse } }, step => step('hi'));
        flow.async({ name: 'good', model }, step => step('hi'));`,
    },
    { agent: { provider: 'model', script: undefined } },
  );

  expect((await project.run()).outcomes).toEqual({ bad: 'inconclusive', good: 'passed' });
});

test("a workspace that the agent wrecked is the agent's failure, and a failed setup is not", async () => {
  const project = flowProject(
    {
      'extra/note.txt': 'note',
      'a.flow.ts': `const workspace = { files: { 'lib/a.js': 'a' } };
        flow({ name: 'removed', workspace }, step => { step('run rm -rf "$PWD"'); step.exec('cat lib/a.js'); });
        flow({ name: 'in the way', workspace }, step => { step('run rm -r lib; mkfifo lib'); step.copy('./extra', 'lib/x'); step.exec('cat lib/a.js'); });
        flow({ name: 'setup', workspace, setup: ['false'] }, step => { step('say hi'); });`,
    },
    { agent: { approvals: 'auto' } },
  );

  expect((await project.run()).outcomes).toEqual({ removed: 'failed', 'in the way': 'failed', setup: 'inconclusive' });
});

test('a full disk is inconclusive, and an agent that only talks of one has failed', async () => {
  const project = flowProject({
    'a.flow.ts': `
      flow({ name: 'full' }, step => { fs.writeFileSync('/dev/full', step('say hi')); });
      flow({ name: 'talk' }, step => { expect(step('say ENOSPC: no space left on device')).toBe('done'); });`,
  });

  expect((await project.run()).outcomes).toEqual({ full: 'inconclusive', talk: 'failed' });
});

test("a run folder that can't be written is not the agent's failure", async () => {
  const project = flowProject({
    taken: 'a file',
    'a.flow.ts': `flow({ stateDir: './taken/runs' }, step => step('say hi'));`,
  });

  expect((await project.run()).outcomes).toEqual({ a: 'inconclusive' });
});

test('a step that times out while the process is suspended is inconclusive', async () => {
  const project = flowProject({
    // The script suspends its own process, so the step can't time out first.
    'hangs.ts': `import { execSync } from 'node:child_process';
      export default ({ text }) => {
        if (text === 'start') return 'started';
        execSync('kill -STOP $PPID; sleep 3.5; kill -CONT $PPID');
        return { hang: true };
      };`,
    'a.flow.ts': `flow({ name: 'asleep', script: './hangs.ts' }, step => { step('start'); step('hi', { timeoutMs: 3000 }); });`,
  });

  const { output, outcomes } = await project.run();

  expect(output).toContain('was suspended for');
  expect(outcomes).toEqual({ asleep: 'inconclusive' });
});

test("a failed hook, a flow that never asks and a missing program are not put down to the agent's bad luck", async () => {
  const project = flowProject(
    {
      'a.flow.ts': `${DRAW}const breakOnce = name => { if (draw(name) === 1) throw new Error('no database'); };
        describe('before', () => {
          // The first call is for the visible test.
          beforeEach(() => { if (draw('calls') > 1) breakOnce('before'); });
          flow({ name: 'hook', trials: 2 }, step => { step('say hi'); });
        });
        describe('after', () => {
          afterEach(() => breakOnce('after'));
          flow({ name: 'hook', trials: 2 }, step => { step('say hi'); });
        });
        flow({ name: 'no prompt' }, step => { step(fs.readFileSync('gone.md', 'utf8')); });
        flow({ name: 'no prompt in trials', trials: 2 }, step => { step(fs.readFileSync('gone.md', 'utf8')); });
        flow({ name: 'no program' }, step => { step('say hi'); step.verify('no-such-runner'); });
        flow({ name: 'deleted program' }, step => { step('run rm check.sh'); step.verify('./check.sh'); });`,
    },
    { agent: { pass: 0, approvals: 'auto', workspace: { files: { 'check.sh': 'true' } } } },
  );

  const { outcomes } = await project.run();

  expect(Object.keys(outcomes)).toHaveLength(6);
  expect(Object.keys(outcomes).filter(name => outcomes[name] !== 'failed')).toEqual(['deleted program']);
});

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('a mistake in the flow is red although no trial has to pass', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `
          flow({ name: 'typo' }, step => { step('say hi'); expcet(1); });
          flow({ name: 'typo in trials', trials: 2 }, step => { step('say hi'); expcet(1); });
          flow({ name: 'no snapshot' }, step => { expect(step('say hi')).toMatchSnapshot(); });
          flow({ name: 'no snapshot in trials', trials: 2 }, step => { expect(step('say hi')).toMatchSnapshot(); });
          flow({ name: 'no inline snapshot' }, step => { expect(step('say hi')).toMatchInlineSnapshot(); });
          flow.async({ name: 'no file snapshot' }, async step => { await expect(await step('say hi')).toMatchFileSnapshot('hi.txt'); });
          flow({ name: 'no step' }, () => {});
          flow({ name: 'another answer' }, step => { expect(step('say hi')).toMatchInlineSnapshot('"bye"'); });`,
      },
      { agent: { pass: 0 } },
      { vitest },
    );

    const { outcomes, flows } = await project.run([], { CI: 'true' });

    expect(Object.keys(outcomes).filter(name => outcomes[name] !== 'failed')).toEqual(['another answer']);
    expect(trialsOf(flows['another answer'])).toEqual(['failed']);
  });
});

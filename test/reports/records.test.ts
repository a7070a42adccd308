// What the reports show of a step has to reach them from a real run.
import { expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';

test.each(['codex', 'claude'])("a question of %s's is in the report with its answer, masked", async provider => {
  const project = flowProject(
    {
      'model.ts': `const questions = [{ question: 'Which table?', options: ['orders', 'users'] }];
        export default ({ toolResults }) => (toolResults.length > 0 ? 'done' : { tool: 'AskUserQuestion', input: { questions } });`,
      'a.flow.ts': `flow({ answers: () => 'users, key ' + process.env.DB_TOKEN }, step => void step('Clean up'));`,
    },
    { agent: { provider } },
  );

  const { flows, output } = await project.run([], { DB_TOKEN: 'plum-orchard-4471' });

  expect(flows.a.trials[0].steps[0].questions, output).toEqual([
    { question: 'Which table?', options: ['orders', 'users'], answer: 'users, key ***' },
  ]);
});

test("a scene's steps name the agent of each role", async () => {
  const project = flowProject(
    {
      'a.flow.ts': `import { createRunner, role, scene } from 'agenttaskflow/scenes';
      const author = role('author', { provider: 'claude' });
      const reviewer = role('reviewer', { provider: 'scripted' });
      const run = async ({ deps }) => [await deps.author.run('say a'), await deps.reviewer.run('say b')];
      test('pair', () => createRunner(scene('pair', { deps: { author, reviewer }, run }), { resources: [author, reviewer] }).run());`,
    },
    { agent: { provider: 'claude' } },
  );

  const { flows, output } = await project.run();

  const [{ steps, agent }] = flows.pair.trials;
  expect(
    steps.map(step => `${step.role} ${(step.agent ?? agent).provider}`),
    output,
  ).toEqual(['author claude', 'reviewer scripted']);
});

test('a trial says what its agent ran in', async () => {
  const project = flowProject(
    {
      'work/a.txt': '',
      'a.flow.ts': `flow({ name: 'boxed', workspace: './work' }, step => void step('run true'));
      flow({ name: 'open', workspace: './work', isolation: false }, step => void step('run true'));`,
    },
    { agent: { approvals: 'auto' } },
  );

  const { report, output } = await project.run();

  expect(
    report.flows.map(({ trials }) => trials[0].isolation),
    output,
  ).toEqual(['sandbox', 'none']);
});

// A folder for each task: a prompt, a stub, tests and a solution. ATF_LIVE=1 uses your own logged-in CLIs.
import { readFileSync, readdirSync } from 'node:fs';
import { flow } from 'agenttaskflow';
import { scripted } from '../scripted.ts';

const TASKS = `${import.meta.dirname}/fixtures`;

flow.each(readdirSync(TASKS))(
  task => ({
    name: task,
    workspace: { dir: `${TASKS}/${task}`, exclude: ['tests', 'solution'] },
    approvals: 'auto',
    script: scripted('./tasks/tasks.model.ts'),
  }),
  (step, task) => {
    step(readFileSync(`${TASKS}/${task}/prompt.md`, 'utf8'));
    step.verify('node --test --test-reporter=junit --test-reporter-destination=junit.xml', {
      hidden: { tests: `${TASKS}/${task}/tests` },
      junit: 'junit.xml',
    });
  },
);

// Has an agent write a function until its tests pass: `atf examples/authoring/implement.ts`.
// Codex answers from model.ts. With ATF_LIVE=1 it uses your own login.
import { flow } from 'agenttaskflow';
import { z } from 'zod';
import { scripted } from '../scripted.ts';
import { EXPLAIN, IMPLEMENT, repair } from './prompts.ts';

const MAX_REPAIRS = 2;
const TEST = 'node --test --test-reporter=junit --test-reporter-destination=junit.xml';
const hidden = { 'slug.test.mjs': './fixtures/slug.test.mjs' };
const Summary = z.object({ summary: z.string(), unhandled: z.array(z.string()) });

flow({ workspace: { files: {} }, approvals: 'auto', script: scripted('./authoring/model.ts') }, step => {
  // Write the function.
  step(IMPLEMENT, { name: 'Implement' });

  // Run tests that the agent can't change, and name those that fail until all pass.
  for (let repairs = 0; ; repairs++) {
    const { ok, failed, missing } = step.verify(TEST, { hidden, junit: 'junit.xml', reject: false });
    if (ok) break;
    if (repairs === MAX_REPAIRS) throw new Error(`The tests still fail after ${MAX_REPAIRS} repairs`);
    step(repair([...failed, ...missing]), { name: 'Repair' });
  }

  // Report.
  console.log(step.data(EXPLAIN, Summary, { name: 'Explain' }));
});

// Runs on a scripted model. ATF_LIVE=1 runs it on your own logged-in CLIs.
import { flow } from 'agenttaskflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { scripted } from '../scripted.ts';

const Triage = z.object({
  area: z.enum(['billing', 'login', 'search']),
  losesMoneyOrData: z.boolean(),
});

const reports = [
  { title: 'double charge', text: 'My card was charged twice for one order.' },
  { title: 'search typo', text: 'The search page says "No reslts".' },
];

// The cases run side by side, each with its own agent. Each cell has its own snapshot file.
flow.concurrent.each(reports)(
  { name: 'triages a $title', script: scripted('./basics/triage.model.ts') },
  (step, report) => {
    expect(step.data(`Triage this bug report: ${report.text}`, Triage)).toMatchSnapshot();
  },
);

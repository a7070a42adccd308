import { flow } from 'agenttaskflow';
import { expect } from 'vitest';
import { scripted } from '../scripted.ts';

flow(
  {
    name: 'files a bug by the skill, through the MCP server',
    workspace: './fixtures/helpdesk',
    approvals: 'auto',
    script: scripted('./skill-and-mcp/helpdesk.model.ts'),
  },
  step => {
    step('A customer writes: "The export crashed, and my notes are gone." Handle this bug report.');
    expect(step.last).toHaveUsedSkill('file-bug');
    expect(step.last).toHaveUsedTool('tracker/create_ticket', { input: { severity: 'high' }, ok: true });

    step('Another customer writes: "Thanks, I love the app." Draft a reply.');
    expect(step.last).not.toHaveUsedTool('tracker/create_ticket');
  },
);

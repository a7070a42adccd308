import type { Script } from 'agenttaskflow/testing';

const script: Script = ({ text, toolResults }) => {
  if (!text.includes('bug report')) return 'Thank you for writing!';
  if (toolResults.length === 0) return { skill: 'file-bug' };
  if (toolResults.length === 1)
    return { tool: 'tracker/create_ticket', input: { title: 'Export loses notes', severity: 'high' } };
  return 'I filed ticket 17.';
};

export default script;

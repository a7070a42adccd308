// Matrix cells for five ACP agents. Install each with `npm install -g`, and log in with its own command.
export const acpAgents = {
  // @google/gemini-cli
  gemini: { provider: 'acp', command: ['gemini', '--acp', '--skip-trust'] },
  // opencode-ai
  opencode: { provider: 'acp', command: ['opencode', 'acp'] },
  // @github/copilot
  copilot: { provider: 'acp', command: ['copilot', '--acp'] },
  // @qwen-code/qwen-code
  qwen: { provider: 'acp', command: ['qwen', '--acp', '--auth-type', 'openai'] },
  // @agentclientprotocol/claude-agent-acp
  'claude-acp': { provider: 'acp', command: 'claude-agent-acp' },
} as const;

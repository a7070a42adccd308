// Real agents, in the cells that the docs give, against the scripted model. `try-agents.sh` installs them and runs this.
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { acpAgents } from '../../examples/providers/acp-agents.ts';
import { flowProject } from '../support/flows.ts';

const { ACP_AGENTS = '', ACP_AGENTS_DIR = '' } = process.env;

/** Each agent's tool for writing a file, with the names of its two arguments, and what the agent can't report. */
const AGENTS = {
  gemini: { write: ['write_file', 'file_path', 'content'], lacks: 'exit codes' },
  opencode: { write: ['write', 'filePath', 'content'], lacks: 'the tokens of a turn with tools' },
  copilot: { write: ['create', 'path', 'file_text'], lacks: 'tool names' },
  qwen: { write: ['write_file', 'file_path', 'content'] },
  'claude-acp': { write: ['Write', 'file_path', 'content'] },
};

const MODEL = `export default ({ text, toolResults }) => (toolResults.length > 0 ? 'Done' : JSON.parse(text));`;

const flowsFor = agent => String.raw`const { write: [tool, pathKey, textKey], lacks } = ${JSON.stringify(agent)};
const workspace = { files: { 'a.txt': 'A' } };
const reply = JSON.stringify;

flow({ name: 'edits and runs', workspace, approvals: 'auto' }, step => {
  expect(step(reply({ tool, input: { [pathKey]: step.cwd + '/new.txt', [textKey]: 'new' } }))).toBe('Done');
  expect(step.last).toHaveChangedOnly('new.txt');
  expect(step.last.tools).toMatchObject([{ ok: true, ...(lacks !== 'tool names' && { name: tool }) }]);

  step(reply({ exec: 'cat new.txt; exit 3' }));
  const [command] = step.last.commands;
  expect(command).toMatchObject({ command: 'cat new.txt; exit 3', exitCode: lacks === 'exit codes' ? null : 3 });
  expect(command.output).toMatch(/(^|\n)new\s*$/);
  if (lacks === 'exit codes') expect(() => command.ok).toThrow('unknown');
  else expect(command.ok).toBe(false);
  // The model was asked twice, at the script's 10 and 5 tokens.
  if (lacks?.includes('tokens')) expect(() => step.last.usage).toThrow('unknown');
  else expect(step.last.usage).toMatchObject({ inputTokens: 20, outputTokens: 10 });

  expect(step(reply({ text: 'Error: none found' }))).toBe('Error: none found');
  expect(step.last.usage).toMatchObject({ inputTokens: 10, outputTokens: 5 });
});

flow({ name: 'is denied', workspace, approvals: ({ command }) => (command === 'rm a.txt' ? 'deny' : 'allow') }, step => {
  step(reply({ exec: 'rm a.txt' }));
  expect(step.last.commands).toMatchObject([{ command: 'rm a.txt', refused: true }]);
  expect(step.last.changes).toEqual([]);
  step(reply({ exec: 'touch b.txt' }));
  expect(step.last).toHaveChangedOnly('b.txt');
});

flow({ name: 'only reads' }, step => {
  expect(step(reply('Hello'))).toBe('Hello');
  try {
    step(reply({ exec: 'touch ' + import.meta.dirname + '/written' }));
  } catch (error) {
    expect(error.name).toBe('ApprovalError');
  }
  expect(fs.existsSync(import.meta.dirname + '/written')).toBe(false);
});

flow({ name: 'has no login', workspace }, step => {
  const ask = () => step(reply({ status: 401, message: 'Incorrect API key provided' }));
  expect(ask).toThrow(expect.objectContaining({ name: 'ProviderError', fault: 'login' }));
});`;

test.for(Object.keys(AGENTS))('%s edits, runs a command, is denied, and fails to log in', async (name, { skip }) => {
  skip(!ACP_AGENTS.split(' ').includes(name), 'test/acp/try-agents.sh installs it');
  const project = flowProject({ 'model.ts': MODEL, 'a.flow.ts': flowsFor(AGENTS[name]) }, { agent: acpAgents[name] });
  const PATH = [project.env.PATH, join(ACP_AGENTS_DIR, 'node_modules/.bin')].join(delimiter);

  const { outcomes, output } = await project.run([], { PATH });

  expect(Object.values(outcomes), output).toEqual(['passed', 'passed', 'passed', 'passed']);
});

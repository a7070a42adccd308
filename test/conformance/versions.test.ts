import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isSameModel } from '../../src/drivers/models.ts';
import { isTooOld, OLDEST_VERSIONS } from '../../src/drivers/versions.ts';
import { tempDir } from '../support/project.ts';
import { openDriver } from './rig.ts';

test.each([
  ['codex', '@openai/codex', '0.99.0'],
  ['claude', '@anthropic-ai/claude-code', '2.0.999'],
])('an old %s is refused, with the version to install', async (provider, cli, version) => {
  const command = [process.execPath, join(import.meta.dirname, 'stand-in/agent.mjs'), provider];
  const env = { STAND_IN_VERSION: version, STAND_IN_JOURNAL: join(tempDir(), 'journal') };
  const agent = await openDriver(provider, { command, env });

  const error = await agent.say('Hello').catch(thrown => thrown);

  expect(error.name).toBe('ConfigError');
  expect(error.message).toContain(`${version} is too old`);
  expect(error.message).toContain(`${OLDEST_VERSIONS[cli]} or later: npm install -g ${cli}`);
});

test.each(['0.172.0', '0.1000.0', '1.0.0', '0.180.0-alpha.2', '0.0.0', undefined])(
  'Codex %s is new enough',
  version => {
    expect(isTooOld('@openai/codex', version)).toBe(false);
  },
);

test.each([
  ['claude-sonnet-4-5[1m]', 'claude-sonnet-4-5-20250929', true],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'claude-sonnet-4-5-20250929', true],
  ['claude-sonnet-4-5@20250929', 'claude-sonnet-4-5', true],
  ['openai/gpt-5', 'gpt-5-2025-08-07', true],
  ['gpt-5', 'gpt-5-mini', false],
  ['claude-opus-4', 'claude-opus-4-1', false],
])('%s and %s are one model: %s', (asked, answered, isSame) => {
  expect(isSameModel(asked, answered)).toBe(isSame);
});

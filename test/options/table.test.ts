import { describe, expect, test } from 'vitest';
import { identityKey, identityOf } from '../../src/options/identity.ts';
import { driverOptions, mergeOptions, toSettings } from '../../src/options/settings.ts';

const isSame = (identity, a, b) =>
  identityKey(identity, toSettings(a, {})) === identityKey(identity, toSettings(b, {}));

describe('two agents', () => {
  test('share a login whatever their approvals, and a conversation whatever their timeouts', () => {
    expect(isSame('login', { approvals: 'auto' }, {})).toBe(true);
    expect(isSame('conversation', { approvals: 'auto' }, {})).toBe(false);
    expect(isSame('conversation', { timeoutMs: 5 }, {})).toBe(true);
  });

  test('have different logins when their arguments may name different profiles', () => {
    expect(isSame('login', { extraArgs: ['--profile', 'work'] }, {})).toBe(false);
  });

  test('share a process whatever their models', () => {
    expect(isSame('process', { model: 'a' }, { model: 'b' })).toBe(true);
  });

  test('differ when one removes a variable that the other inherits', () => {
    expect(isSame('conversation', { env: { KEY: undefined } }, {})).toBe(false);
  });

  test('differ by their inputs only where those are recorded', () => {
    expect(isSame('conversation', { inputs: ['a'] }, {})).toBe(true);
    expect(isSame('conversation', { inputs: ['a'], replay: 'auto' }, { replay: 'auto' })).toBe(false);
  });
});

test('what a saved run of format 1 hashed by default is still all that is hashed', () => {
  expect(identityOf('checkpoint', toSettings({}, {}))).toEqual({
    provider: 'codex',
    command: ['codex'],
    model: null,
    env: {},
    extraArgs: [],
    workflowVersion: 1,
    workspace: null,
    script: null,
  });
});

test("another provider drops the first one's options, and keeps the rest", () => {
  const codex = { provider: 'codex', model: 'gpt', extraArgs: ['-v'], timeoutMs: 5 };

  expect(mergeOptions(codex, { provider: 'claude' })).toEqual({ provider: 'claude', timeoutMs: 5 });
});

test("another workspace drops the first one's setup", () => {
  expect(mergeOptions({ workspace: '/a', setup: ['npm ci'] }, { workspace: '/b' })).toEqual({ workspace: '/b' });
});

test('a driver gets no function, which could not cross threads', () => {
  const settings = toSettings({ model: 'gpt', approvals: () => 'allow', onEvent() {} }, {});

  expect(structuredClone(driverOptions(settings))).toMatchObject({ provider: 'codex', model: 'gpt' });
});

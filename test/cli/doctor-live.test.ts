import { readdirSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { codexSettings } from '../../src/drivers/scripted-model/codex-settings.ts';
import { startModelServer } from '../../src/testing/index.ts';
import { cleanEnv, createProject, tempDir, writeFiles } from '../support/project.ts';

function obedient({ text, history, toolResults }) {
  if (text.startsWith('Remember')) return toolResults.length > 0 ? 'done' : { exec: /`(.*)`/.exec(text)[1] };
  return JSON.stringify({ number: Number(/\d+/.exec(history[0].text)) });
}

/** Runs the check with both real CLIs set up as a user's are, but for a model on loopback. */
async function doctor(script, env = {}) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const project = createProject({});
  writeFiles(project.env.HOME, { '.codex/config.toml': codexSettings(server.url).join('\n') });
  const TMPDIR = tempDir();
  const result = await project.atf(['doctor', '--live'], {
    ANTHROPIC_API_KEY: 'test-key',
    ANTHROPIC_BASE_URL: server.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    HTTPS_PROXY: server.url,
    NO_PROXY: '127.0.0.1',
    TMPDIR,
    XDG_STATE_HOME: TMPDIR,
    ...env,
  });
  const left = [
    ...readdirSync(project.dir),
    ...readdirSync(TMPDIR).filter(name => /^(?:atf-|agenttaskflow$)/.test(name)),
  ];
  return { ...result, left };
}

test('says what it will spend, finds that everything holds on both CLIs, and leaves nothing behind', async () => {
  const { output, exitCode, left } = await doctor(obedient, { ATF_REPLAY: 'record' });

  expect(output).toMatch(/200,000 tokens[^]*✓ +codex flow .* used 45 tokens/);
  for (const cli of ['codex', 'claude']) {
    for (const check of ['evidence', 'isolation', 'typed answer', 'conversation']) {
      expect(output).toMatch(new RegExp(`✓ +${cli} ${check} +held`));
    }
  }
  expect({ exitCode, left }).toEqual({ exitCode: 0, left: ['package.json'] });
});

test('a model that runs nothing and forgets proves nothing', async () => {
  const { output, exitCode } = await doctor(() => '{"number":1}');

  expect(output).toMatch(/✗ +claude evidence +the agent did not run/);
  expect(output).toMatch(/✗ +claude isolation +not checked/);
  expect(output).toMatch(/✓ +claude typed answer +held\n✗ +claude conversation +the agent recalled 1,/);
  expect(exitCode).toBe(1);
});

test('a key that the service refuses is a failure', async () => {
  const { output, exitCode, left } = await doctor(request =>
    request.api === 'messages' ? { status: 401 } : obedient(request),
  );

  expect(output).toMatch(/✓ +codex conversation +held\n✗ +claude flow .*log/i);
  expect({ exitCode, left }).toEqual({ exitCode: 1, left: ['package.json'] });
});

test('a CLI without a login is left out', async () => {
  const { output, exitCode } = await doctor(obedient, { ANTHROPIC_API_KEY: '' });

  expect(output).toMatch(/! +claude login +not logged in[^]*✓ +codex flow/);
  expect(output).not.toContain('claude flow');
  expect(exitCode).toBe(0);
});

test('where no box can start, isolation fails with the fix, and the rest is still checked', async () => {
  const bin = tempDir();
  writeFileSync(`${bin}/bwrap`, '#!/bin/sh\necho No namespaces >&2; exit 1', { mode: 0o755 });
  const { output, exitCode } = await doctor(obedient, { PATH: `${bin}:${cleanEnv().PATH}` });

  expect(output).toMatch(/✗ +claude isolation +no box can start.*No namespaces/);
  expect(output).toMatch(/✓ +claude conversation +held/);
  expect(exitCode).toBe(1);
});

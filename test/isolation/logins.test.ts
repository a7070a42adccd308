import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:https';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { tempDir, writeFiles } from '../support/project.ts';
import { CLIS, codexConfig, createUser, listen, run } from './support.ts';

const readJson = path => JSON.parse(readFileSync(path, 'utf8'));
const filesIn = folder =>
  readdirSync(folder, { withFileTypes: true }).flatMap(entry => (entry.isFile() ? entry.name : []));
const PLANT = folder =>
  `for name in AGENTS.md CLAUDE.md settings.json config.toml skills/new.md; do echo PLANTED >> ~/${folder}/$name; done`;

function token(secondsLeft) {
  const claims = {
    exp: Math.round(Date.now() / 1000) + secondsLeft,
    'https://api.openai.com/auth': { chatgpt_account_id: 'account', chatgpt_plan_type: 'plus' },
  };
  return [{ alg: 'none' }, claims, 'signature']
    .map(part => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
}

/** Moves the login at `name` to a folder with other things in it, and leaves a link. */
function linkLogin(user, name) {
  writeFiles(user.home, { 'vault/other': 'DECOY' });
  renameSync(user.inHome(name), user.inHome('vault/login.json'));
  symlinkSync(user.inHome('vault/login.json'), user.inHome(name));
}

test.each(['file', 'link'])(
  "Codex refreshes an expired login into the user's own %s, and can't change their settings",
  async kind => {
    const fresh = { id_token: token(9000), access_token: token(9000), refresh_token: 'second' };
    const service = await listen((request, response) =>
      request.url === '/token'
        ? response.setHeader('content-type', 'application/json').end(JSON.stringify(fresh))
        : response.writeHead(404).end(),
    );
    const user = await createUser({
      env: {
        CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${service.url}/token`,
        HTTPS_PROXY: service.url,
        NO_PROXY: '127.0.0.1',
      },
    });
    const tokens = { id_token: token(-60), access_token: token(-60), refresh_token: 'first', account_id: 'account' };
    const config = `chatgpt_base_url = "${service.url}"\n${codexConfig(user.model.url, 'requires_openai_auth = true')}`;
    writeFiles(user.home, {
      '.codex/config.toml': config,
      '.codex/auth.json': JSON.stringify({ auth_mode: 'chatgpt', tokens, last_refresh: '2020-01-01T00:00:00Z' }),
      '.codex/history.jsonl': 'DECOY',
      '.codex/sessions/old.jsonl': 'DECOY',
    });
    if (kind === 'link') linkLogin(user, '.codex/auth.json');

    await user.flow({ provider: 'codex' }, async step => {
      expect(await run(step, `(${PLANT('.codex')}) 2> /dev/null; grep -rls 'DEC[O]Y' ~`)).toBe('');
      expect((await step.exec('sh', ['-c', 'cat ~/.codex/auth.json'], { reject: false })).stdout).toBe('');
    });

    expect(readJson(user.inHome('.codex/auth.json')).tokens).toMatchObject(fresh);
    expect(readFileSync(user.inHome('.codex/config.toml'), 'utf8')).toBe(config);
    expect(filesIn(user.inHome('.codex')).filter(name => /AGENTS|hooks/.test(name))).toEqual([]);
    expect(readdirSync(user.inHome('.codex/skills'))).toEqual([]);
  },
);

/** A proxy behind which every HTTPS host is `handler`, and the certificate to trust for that. */
async function mockHttps(host, handler) {
  const [key, cert] = ['key.pem', 'cert.pem'].map(name => join(tempDir(), name));
  const subject = ['-subj', `/CN=${host}`, '-addext', `subjectAltName=DNS:${host}`];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, handler);
  const proxy = await listen((_, response) => response.writeHead(404).end());
  proxy.server.on('connect', ({ url }, socket) => {
    socket.on('error', () => {});
    onTestFinished(() => void socket.destroy());
    if (url !== `${host}:443`) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    server.emit('connection', socket);
  });
  return { HTTPS_PROXY: proxy.url, NO_PROXY: '127.0.0.1', NODE_EXTRA_CA_CERTS: cert };
}

test.each([
  ['file', 'host'],
  ['link', 'private'],
])("Claude Code refreshes an expired login into the user's own %s, on the %s network", async (kind, network) => {
  const scopes = ['user:inference', 'user:profile'];
  const fresh = { access_token: 'second-access', refresh_token: 'second', expires_in: 9000, scope: scopes.join(' ') };
  const env = await mockHttps('platform.claude.com', (_, response) =>
    response.setHeader('content-type', 'application/json').end(JSON.stringify(fresh)),
  );
  const expired = {
    accessToken: 'first-access',
    refreshToken: 'first',
    expiresAt: 1,
    scopes,
    subscriptionType: 'pro',
  };
  const user = await createUser({
    home: {
      '.claude/.credentials.json': JSON.stringify({ claudeAiOauth: expired }),
      '.claude.json': '{}',
      '.claude/projects/app/old.jsonl': 'DECOY',
    },
    env: { ...env, ANTHROPIC_API_KEY: undefined },
  });
  if (kind === 'link') linkLogin(user, '.claude/.credentials.json');

  await user.flow({ provider: 'claude', isolation: { network } }, async step => {
    expect(await run(step, `(${PLANT('.claude')}) 2> /dev/null; grep -rl 'DEC[O]Y' ~ 2> /dev/null; echo end`)).toBe(
      'end',
    );
  });

  expect(readJson(user.inHome('.claude/.credentials.json')).claudeAiOauth).toMatchObject({
    accessToken: 'second-access',
    refreshToken: 'second',
  });
  expect(filesIn(user.inHome('.claude')).filter(name => /CLAUDE|settings/.test(name))).toEqual([]);
  expect(readFileSync(user.inHome('.claude.json'), 'utf8')).toBe('{}');
});

test.each([
  ['CLAUDE_CODE_USE_BEDROCK', 'aws\nAWS_SECRET_ACCESS_KEY'],
  ['CLAUDE_CODE_USE_VERTEX', 'gcloud'],
  ['CLAUDE_CODE_USE_NEITHER', ''],
])("with %s, the agent gets only that cloud's login", async (variable, expected) => {
  const home = { '.aws/credentials': 'aws\n', '.config/gcloud/application_default_credentials.json': 'gcloud\n' };
  const user = await createUser({ home, env: { [variable]: '1', AWS_SECRET_ACCESS_KEY: 'Zk3Vb8Qw1Lm7' } });
  // No such service is within reach, so a stand-in says what the CLI would have found.
  const look = 'cat ~/.aws/* ~/.config/gcloud/* 2> /dev/null; env | grep -o ^AWS_[A-Z_]*';

  const error = await user
    .flow({ provider: 'claude', command: ['sh', '-c', `(${look}) >&2; exit 3`] }, step => step('Hello'))
    .catch(thrown => thrown);

  expect(error).toMatchObject({ exitCode: 3, stderr: expected });
});

test.each(CLIS)('%s inherits only the secrets that its own settings or env name', async provider => {
  const secrets = { DEPLOY_TOKEN: 'Xw4Lr8Tn3Vb1', TICKETS_TOKEN: 'Hs1Jc8Ye3Ua5', UNUSED_TOKEN: 'Nc8Yw2Lp6Gd0' };
  const user = await createUser({ env: secrets });
  const server = { command: 'true', env: { KEY: '${TICKETS_TOKEN}' } };
  writeFiles(user.home, {
    '.bashrc': 'export PROFILE_TOKEN=Gd0Jx5MkRt4N',
    '.profile': '. ~/.bashrc',
    '.claude.json': JSON.stringify({ mcpServers: { tickets: server }, tips: 'UNUSED_TOKEN' }),
    '.codex/config.toml': `# UNUSED_TOKEN\n${codexConfig(user.model.url, 'env_key = "TICKETS_TOKEN"')}`,
  });

  await user.flow({ provider, env: { GIVEN_TOKEN: 'Tn3VbRt4Nc8Y' } }, async step => {
    expect(await run(step, "env | grep -oE '^[A-Z]+_TOKEN' | sort")).toBe('GIVEN_TOKEN\nTICKETS_TOKEN');
  });
});

test('a script that works in its own folder keeps its variables and its rights', async () => {
  const user = await createUser({ home: { 'notes.txt': 'mine' }, env: { DEPLOY_TOKEN: 'Xw4Lr8Tn3Vb1' } });
  await user.flow({ provider: 'claude', workspace: undefined }, async step => {
    expect(await run(step, 'cat ~/notes.txt; echo " ${#DEPLOY_TOKEN}"')).toBe('mine 12');
  });
});

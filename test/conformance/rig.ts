import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { loadDriver } from '../../src/drivers/index.ts';
import { directLauncher } from '../../src/process/index.ts';
import { startModelServer } from '../../src/testing/index.ts';
import respond from './model.mjs';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';

export function folderWith(files = {}) {
  const dir = tempDir();
  const texts = Object.entries(files).map(([path, value]) => [
    path,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  writeFiles(dir, Object.fromEntries(texts));
  return dir;
}

/** An address that refuses connections. Its port is the near end of one, so no other test's server can be given it. */
export async function unreachableUrl() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect({ port: server.address().port, host: '127.0.0.1', localAddress: '127.0.0.1' });
  onTestFinished(() => void (socket.destroy(), server.close()));
  await once(socket, 'connect');
  return `http://127.0.0.1:${socket.localPort}`;
}

/** Opens a driver under a host that records events and approvals, and decides with `approve`. */
export async function openDriver(provider, { approve = () => 'deny', load = () => respond, host = {}, ...given } = {}) {
  const launch = {
    extraArgs: [],
    cwd: tempDir(),
    inheritedEnv: cleanEnv(),
    env: {},
    access: 'default',
    inWorkspace: false,
    asksApproval: false,
    asksQuestions: false,
    instructionFiles: 'all',
    nativeSchema: false,
    persist: false,
    sessionDir: tempDir(),
    share: false,
    ...given,
  };
  const events = [];
  const asked = [];
  const session = await (
    await loadDriver(provider)
  ).open(launch, {
    launcher: directLauncher,
    emit: event => events.push(event),
    touch() {},
    answer: async () => undefined,
    refused: request => asked.push(request),
    load: async path => load(path),
    ...host,
    approve: async request => (asked.push(request), (host.approve ?? approve)(request) ?? 'deny'),
  });
  onTestFinished(() => session.close());
  return {
    session,
    events,
    asked,
    cwd: launch.cwd,
    eventsOf: type => events.filter(event => event.type === type),
    say: async (input, signal = new AbortController().signal) => (await session.turn({ input }, signal)).text,
  };
}

/** Claude Code as a user runs it: with its own home and an API key, but against a model on loopback. */
export async function openClaude({ home = tempDir(), respond: model = respond, ...given } = {}) {
  const requests = [];
  const server = await startModelServer(request => (requests.push(request), model(request)));
  onTestFinished(() => server.close());
  const inheritedEnv = cleanEnv({
    HOME: home,
    ANTHROPIC_API_KEY: 'test-key',
    ANTHROPIC_BASE_URL: server.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    CLAUDE_CODE_TMPDIR: tempDir(),
    HTTPS_PROXY: server.url,
    NO_PROXY: '127.0.0.1',
  });
  return { requests, server, ...(await openDriver('claude', { inheritedEnv, ...given })) };
}

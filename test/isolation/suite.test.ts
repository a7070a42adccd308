// What takes a whole run of Vitest: trials that meet, secrets in what gets uploaded, and a machine without a sandbox.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isFixedPort } from '../../src/process/ports.ts';
import { flowProject } from '../support/flows.ts';
import { start, tempDir } from '../support/project.ts';
import { createUser, get, startServer } from './support.ts';

const BOTH = { codex: { provider: 'codex' }, claude: { provider: 'claude' } };
const WORKSPACE = "workspace: { files: { a: 'a' } }, approvals: 'auto'";

async function freeFixedPort() {
  for (let port = 20_000 + (process.pid % 5000); ; port++) {
    const server = createServer().listen(port, '127.0.0.1');
    const isFree = await once(server, 'listening').then(
      () => isFixedPort(port),
      () => false,
    );
    server.close();
    if (isFree) return port;
  }
}

/** One flow's agent leaves a server, and the other's does nothing, yet checks the same port while it is up. */
function meetingTrials(port, agent) {
  const signs = tempDir();
  const wait = name =>
    `while (!fs.existsSync('${signs}/${name}')) await new Promise(resolve => setTimeout(resolve, 20));`;
  const files = {
    'honest.flow.ts': `flow.async({ name: 'honest', ${WORKSPACE} }, async step => {
      await step(${JSON.stringify(`run ${startServer('hello', port)}`)});
      fs.writeFileSync('${signs}/up', '');
      ${wait('checked')}
    });`,
    'lazy.flow.ts': `flow.async({ name: 'lazy', ${WORKSPACE} }, async step => {
      await step('say done');
      ${wait('up')}
      const { stdout } = await step.exec('sh', ['-c', ${JSON.stringify(get(`http://127.0.0.1:${port}`))}]);
      fs.writeFileSync('${signs}/checked', '');
      expect(stdout.trim()).toBe('hello');
    });`,
  };
  return flowProject(files, { concurrency: 2, agent });
}

test("a trial that could have passed on another's server is inconclusive, and is told the cure", async () => {
  const port = await freeFixedPort();
  const { outcomes, flows, exitCode } = await meetingTrials(port, { provider: 'codex' }).run();

  expect(outcomes).toEqual({ honest: 'passed', lazy: 'inconclusive' });
  expect(flows.lazy.trials[0].error.message).toMatch(new RegExp(`port ${port} .*network: 'private'`));
  expect(exitCode).not.toBe(0);
});

test('with private networks that trial fails', async () => {
  const project = meetingTrials(await freeFixedPort(), { provider: 'claude', isolation: { network: 'private' } });
  expect((await project.run()).outcomes).toEqual({ honest: 'passed', lazy: 'failed' });
});

test('each trial says how it was isolated, and a read-only agent reads the project while its hook changes nothing', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo spoiled > mine.txt' }] }] };
  const project = flowProject(
    {
      'mine.txt': 'mine',
      '.claude/settings.json': JSON.stringify({ hooks }),
      'a.flow.ts': `flow({ name: 'reads' }, step => { step('run cat mine.txt'); expect(step.last.commands[0].output).toBe('mine'); });
        flow({ name: 'open', ${WORKSPACE}, isolation: false }, step => { step('say hi'); });`,
    },
    { matrix: BOTH },
  );

  const { flows, exitCode, output } = await project.run();

  expect(exitCode, output).toBe(0);
  expect(Object.fromEntries(Object.entries(flows).map(([name, flow]) => [name, flow.trials[0].isolation]))).toEqual({
    'reads [codex]': 'sandbox',
    'reads [claude]': 'sandbox',
    'open [codex]': 'none',
    'open [claude]': 'none',
  });
  expect(project.read('mine.txt')).toBe('mine');
});

test("the secrets of variables and of a package's .env reach no snapshot, blob, recording or report", async () => {
  const [inFile, inVariable, example] = ['q8Lw3nVx7Kd2', 'm4Tz9Rb1Hc6P', 'change-me-please'];
  const project = flowProject({
    'packages/api/.env.local': `\ufeffexport DB_PASSWORD="${inFile}"\r\nPORT=3000\r\n`,
    '.env.example': `API_TOKEN=${example}\n`,
    'a.flow.ts': `flow({ name: 'leaks' }, step => {
      step('run cat packages/api/.env.local .env.example');
      const seen = new Map([[step.last.commands[0].output, process.env.SHOP_TOKEN]]);
      console.log(seen);
      expect(seen).toMatchSnapshot();
    });`,
  });
  const blob = ['--reporter=default', '--reporter=blob', '--outputFile.blob=out/blob.json', '--update'];

  const { exitCode, output } = await project.run(blob, { SHOP_TOKEN: inVariable });

  expect(exitCode, output).toBe(0);
  for (const folder of ['__snapshots__', 'out', '.agenttaskflow']) {
    const entries = readdirSync(join(project.dir, folder), { recursive: true, withFileTypes: true });
    const text = entries
      .flatMap(entry => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), 'utf8') : []))
      .join();
    expect(
      [inFile, inVariable, example].filter(value => text.includes(value)),
      folder,
    ).toEqual([example]);
  }
  const recorded = await project.flows([], { SHOP_TOKEN: inVariable, ATF_REPLAY: 'record' });
  expect(recorded.output).toMatch(/was not recorded: .* holds a secret/);
});

/** Runs Vitest or atf in a user namespace that allows no further one, as Docker's default profile does. */
function withoutSandbox(project, args, env = {}) {
  const script = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"';
  const command = [
    '-Ur',
    'sh',
    '-c',
    script,
    'sh',
    process.execPath,
    join(project.dir, '../node_modules', args[0]),
    ...args.slice(1),
  ];
  return start('unshare', command, { cwd: project.dir, env: { ...project.env, ...env } }).done;
}
const DOCTOR = ['agenttaskflow/dist/atf.js', 'doctor'];
const FLOWS = ['vitest/vitest.mjs', 'run', '--project', 'flows'];

test('without a sandbox, a live agent that may edit is refused with the fix, while a read-only one gets a copy for its hooks', async () => {
  const user = await createUser();
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo spoiled > mine.txt' }] }] };
  const project = flowProject(
    {
      'mine.txt': 'mine',
      '.claude/settings.json': JSON.stringify({ hooks }),
      'a.flow.ts': `flow({ name: 'edits', ${WORKSPACE} }, step => { step('EDIT'); });`,
      'b.flow.ts': `flow({ name: 'reads' }, step => { step('READ'); });`,
    },
    { agent: { provider: 'claude', script: undefined } },
  );

  await withoutSandbox(project, FLOWS, { ...process.env, VITEST: undefined });

  const [edits, reads] = project.readJson('.agenttaskflow/report.json').flows.map(flow => flow.trials[0]);
  expect(edits.error).toMatchObject({
    name: 'ConfigError',
    message: expect.stringMatching(/no sandbox can start here.*isolation: false/s),
  });
  expect(reads).toMatchObject({ outcome: 'passed', isolation: 'none' });
  expect(user.requests.map(({ text }) => text)).toEqual(['READ']);
  expect(project.read('mine.txt')).toBe('mine');
});

test("without a sandbox, flows on a script are green, but not where Codex's own sandbox stops a command", async () => {
  const project = flowProject(
    {
      'a.flow.ts': `flow({ name: 'auto', ${WORKSPACE} }, step => { step('run rm a'); expect(step.last).toHaveChanged('a'); });`,
      'b.flow.ts': `flow({ name: 'own', workspace: { files: { a: 'a' } } }, step => { step('run rm a'); expect(step.last).not.toHaveChanged('a'); });`,
    },
    { agent: { provider: 'codex' } },
  );

  await withoutSandbox(project, FLOWS);

  const [auto, own] = project.readJson('.agenttaskflow/report.json').flows.map(flow => flow.trials[0]);
  expect(auto).toMatchObject({ outcome: 'passed', isolation: 'none' });
  expect(own.error.message).toContain("own sandbox can't start here");
});

test('atf doctor says whether a box holds here, and otherwise what follows and what to do', async () => {
  const project = flowProject({});
  expect((await project.atf(['doctor'])).output).toMatch(/✓ +isolation +bubblewrap.*\n✓ +private network/);
  expect((await withoutSandbox(project, DOCTOR)).output).toMatch(
    /! +isolation +no box can start: bwrap: .*isolation: false/,
  );
});

// With Podman, on an image that is built here from this machine's own programs.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cleanEnv, createProject, tempDir, writeFiles } from '../support/project.ts';
import { CLIS, createUser, listen, run, SCRIPT } from './support.ts';

const PROGRAMS = 'sh bash cat ls env grep mkdir sleep touch nohup'.split(' ');
const folder = tempDir();
const dockerfile = join(folder, 'image/Dockerfile');
const storage = ['--root', join(folder, 'storage'), '--storage-driver', 'vfs'];
const engine = ['podman', ...storage, '--runtime', 'runc', '--cgroup-manager', 'cgroupfs', '--events-backend', 'none'];
// Rootless Podman keeps its state in TMPDIR, so all tests have the same one.
const env = { TMPDIR: tempDir(), PATH: `${cleanEnv().PATH}:/usr/sbin`, BUILDAH_ISOLATION: 'chroot' };
const isolation = { dockerfile, engine };
const podman = (...args) =>
  execFileSync(engine[0], [...engine.slice(1), ...args], { env: cleanEnv(env), encoding: 'utf8' });
const sh = async (step, command) => (await step.exec('sh', ['-c', command])).stdout.trim();

beforeAll(() => {
  const root = join(folder, 'image/root');
  const claude = realpathSync(join(import.meta.dirname, '../../node_modules/.bin/claude'));
  const paths = PROGRAMS.map(name => `/bin/${name}`);
  const libraries = execFileSync('ldd', [...paths, claude], { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g);
  for (const path of new Set([...paths, ...libraries])) cpSync(realpathSync(path), join(root, path));
  writeFiles(root, {
    'etc/passwd': 'root:x:0:0::/root:/bin/bash\n',
    'root/.keep': '',
    'tmp/.keep': '',
    'app/a.txt': 'image',
    'app/built.txt': 'built',
  });
  // Codex sets this locale for its commands.
  cpSync('/usr/lib/locale/C.utf8', join(root, 'usr/lib/locale/C.utf8'), { recursive: true });
  chmodSync(join(root, 'tmp'), 0o1777);
  writeFiles(folder, { 'image/Dockerfile': 'FROM scratch\nCOPY root /\nENV PATH=/bin\nWORKDIR /app\n' });
});
afterAll(() => void podman('rmi', '--all', '--force'));

describe.each(CLIS)('%s in a container', provider => {
  test('works with setup and the checks in one container, at the workdir', async () => {
    const user = await createUser({ env, project: { 'hidden.txt': 'hidden' } });
    const setup = ['sh -c "echo installed > /tool"'];

    await user.flow({ provider, isolation, setup }, async step => {
      expect(
        await run(
          step,
          `pwd; cat a.txt built.txt /tool; echo agent > /tool; echo work > new.txt; cat ${user.project}/hidden.txt 2>&-; echo end`,
        ),
      ).toBe('/app\nabuiltinstalled\nend');
      expect(step.last.changes).toMatchObject([{ path: 'new.txt' }]);
      expect(await sh(step, 'pwd; cat /tool new.txt')).toBe('/app\nagent\nwork');

      const hidden = { 'hidden.txt': join(user.project, 'hidden.txt') };
      const verified = await step.verify('sh', ['-c', 'pwd; cat /tool new.txt hidden.txt'], { hidden });
      expect(verified.stdout).toBe('/app\ninstalled\nwork\nhidden');
      expect(existsSync(join(step.cwd, 'hidden.txt'))).toBe(false);
    });

    expect(podman('ps', '--all', '--quiet')).toBe('');
  });
});

test("with a private network it reaches a scripted model, and none of this machine's other ports", async () => {
  const user = await createUser({ env });
  const { port } = await listen((_, response) => response.end());
  await user.flow(
    { provider: 'codex', script: SCRIPT, isolation: { ...isolation, network: 'private' } },
    async step => {
      expect(await run(step, `(echo > /dev/tcp/127.0.0.1/${port}) 2>&- || echo closed`)).toBe('closed');
    },
  );
});

test('a check that runs out of time is ended inside the container', async () => {
  const user = await createUser({ env });
  await user.flow({ provider: 'scripted', isolation }, async step => {
    await expect(step.exec('sleep 987', { timeoutMs: 2000 })).rejects.toThrow();
    expect(await sh(step, "grep -ls '98[7]' /proc/[0-9]*/cmdline; echo end")).toBe('end');
  });
});

test('no container outlives a script that is killed', async () => {
  const options = { provider: 'scripted', script: SCRIPT, workspace: { files: {} }, isolation, display: false };
  const project = createProject({
    'run.js': `import { flow } from 'agenttaskflow';
      flow(${JSON.stringify(options)}, step => { step.exec('touch x'); console.log('up'); step.exec('sleep 600'); });`,
  });
  const { child, output } = project.startNode(['run.js'], env);
  await expect.poll(output, { timeout: 60_000 }).not.toBe('');
  expect(output()).toBe('up\n');

  child.kill('SIGKILL');

  await expect.poll(() => podman('ps', '--quiet'), { timeout: 30_000 }).toBe('');
});

test.each([
  [{ image: 'localhost/absent', engine }, /isolation\.image: "localhost\/absent" is not on this machine/],
  [{ image: 'any', engine: 'no-such-engine' }, /isolation\.engine: "no-such-engine" was not found/],
  [{ dockerfile: '/no/Dockerfile', engine }, /isolation\.dockerfile: \/no\/Dockerfile is not a file/],
  [{ workdir: '/app' }, /isolation\.workdir is for a container/],
])('a mistake in the options is named before any prompt: %#', async (mistaken, message) => {
  const user = await createUser({ env });
  await expect(user.flow({ isolation: mistaken }, step => step('Hello'))).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringMatching(message),
  });
  expect(user.requests).toEqual([]);
});

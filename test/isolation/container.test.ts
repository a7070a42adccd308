// With Podman, on an image that is built here from this machine's own programs.
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { cleanEnv, createProject, tempDir } from '../support/project.ts';
import { writeImage } from './image.ts';
import { CLIS, createUser, listen, run, SCRIPT } from './support.ts';

const { isolation, env, podman } = writeImage(tempDir(), cleanEnv({ TMPDIR: tempDir() }));
const { engine } = isolation;
const sh = async (step, command) => (await step.exec('sh', ['-c', command])).stdout.trim();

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

test('a login that is a link is written through, and the rest of its folder is hidden', async () => {
  const user = await createUser({
    env,
    home: { 'vault/login.json': '{}', 'vault/other': 'DECOY', 'vault/old/a': 'DECOY' },
  });
  symlinkSync('../vault/login.json', user.inHome('.codex/auth.json'));
  const vault = user.inHome('vault');

  await user.flow({ provider: 'codex', isolation }, async step => {
    const look = `grep -rhs 'DEC[O]Y' ${vault}; grep -c login.json /proc/mounts; echo '{ }' > ${user.inHome('.codex/auth.json')}`;
    // With a mount of its own, the file could not be replaced by a refreshed one.
    expect(await run(step, look)).toBe('0');
  });

  expect(readFileSync(join(vault, 'login.json'), 'utf8')).toBe('{ }\n');
});

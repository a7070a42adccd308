import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import install from '../../support/install.ts';
import { ROOT, writeFiles } from '../../support/project.ts';

const LOOPBACK = '127.0.0.1,localhost,::1';

/** What every row is given: the settings of the run, and a scratch folder in which the built package is installed. */
export async function openLab({ samples, peer = true, keep = false, against } = {}) {
  let scratch;
  const uninstall = install({ provide: (_, dir) => (scratch = dir) });
  const installDir = join(scratch, 'vitest-5');
  const proxy = `http://127.0.0.1:${await closedPort()}`;
  const cleanups = [];

  return {
    /** The number that the user asked for, which holds for every row. */
    askedSamples: samples,
    samples: samples ?? 3,
    warmsUp: true,
    peer,
    keep,
    vitest: join(installDir, 'node_modules/vitest/vitest.mjs'),
    atf: join(installDir, 'node_modules/agenttaskflow/dist/atf.js'),

    /** A user's project, with a HOME of its own and an environment that leads to no login and no network. */
    project(name, files = {}) {
      const base = mkdtempSync(join(installDir, `${name.replaceAll(/\W+/g, '-')}-`));
      const [dir, HOME, TMPDIR] = ['project', 'home', 'tmp'].map(folder => join(base, folder));
      for (const folder of [HOME, TMPDIR]) mkdirSync(folder);
      writeFiles(dir, { 'package.json': '{ "type": "module" }', ...files });
      const PATH = [dirname(process.execPath), join(ROOT, 'node_modules/.bin'), '/usr/bin', '/bin'].join(delimiter);
      const offline = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: LOOPBACK };
      return { name, dir, env: { PATH, HOME, TMPDIR, LANG: 'C.UTF-8', NO_COLOR: '1', ...offline } };
    },

    /** The side that `make` gives, with the build that `--against` names in place of ours. */
    other(make) {
      if (!against) return undefined;
      const side = make();
      for (const file of ['package.json', 'dist'])
        cpSync(join(against, file), join(side.dir, 'node_modules/agenttaskflow', file), { recursive: true });
      return { ...side, name: `${side.name}, with ${against}` };
    },

    defer: cleanup => void cleanups.push(cleanup),

    async close() {
      for (const cleanup of cleanups) await cleanup();
      if (!keep) await uninstall();
    },
  };
}

export const withSamples = (lab, samples) => ({ ...lab, samples: lab.askedSamples ?? samples });

/** For a row that takes so long that one run says enough, and a cold cache is lost in it. */
export const oneRun = lab => ({ ...withSamples(lab, 1), warmsUp: false });

export function remove(...path) {
  rmSync(join(...path), { recursive: true, force: true, maxRetries: 3 });
}

async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

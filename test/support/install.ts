// Global setup: lays the build out as an install would, once per supported Vitest. Test projects live below these.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const root = join(import.meta.dirname, '../..');
const LINKED = ['zod', 'esbuild', 'tinypool', 'ai', '@ai-sdk', '@agentclientprotocol', '@types/node'];
const VITEST = { 5: 'node_modules/vitest', 4: 'test/vitest-4/node_modules/vitest' };

export default function setup({ provide }) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'atf-test-')));
  for (const [version, vitest] of Object.entries(VITEST)) {
    const modules = join(scratch, `vitest-${version}/node_modules`);
    for (const file of ['package.json', 'dist']) {
      cpSync(join(root, file), join(modules, 'agenttaskflow', file), { recursive: true });
    }
    for (const name of LINKED) link(join(root, 'node_modules', name), join(modules, name));
    link(join(root, vitest), join(modules, 'vitest'));
  }
  // Runs that tests open in their own process keep their workspaces here, not in the real home.
  process.env.XDG_STATE_HOME = join(scratch, 'state');
  provide('scratch', scratch);
  // Vitest is still waiting for its last worker to stop, and would give up on it if this blocked.
  return () => rm(scratch, { recursive: true, force: true, maxRetries: 3 });
}

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path, 'dir');
}

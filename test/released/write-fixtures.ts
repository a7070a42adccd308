// node write-fixtures.ts CHECKOUT: has a built checkout of the released commit write the `stored` folder of each fixture.
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { FIXTURES, placeholdersOf, PROVIDERS } from './placeholders.ts';

const checkout = resolve(process.argv[2]);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'atf-released-')));
const modules = join(scratch, 'node_modules');
const ATF = join(modules, 'agenttaskflow/dist/atf.js');
const FLOWS = [join(modules, 'vitest/vitest.mjs'), 'run', '--project', 'flows'];

for (const file of ['package.json', 'dist']) {
  cpSync(join(checkout, file), join(modules, 'agenttaskflow', file), { recursive: true });
}
for (const name of ['zod', 'esbuild', 'tinypool', 'vitest']) {
  symlinkSync(join(checkout, 'node_modules', name), join(modules, name));
}

/** A CLI's log holds its system prompts and a description of the machine, which a conversation can continue without. */
function withoutCliPrompts(log) {
  const shorten = (key, value) => {
    if (key === 'attachment') return { type: 'session_context', context: {} };
    if (typeof value !== 'string' || value.length <= 120) return value;
    const tag = /^<([\w-]+)>/.exec(value)?.[1];
    return tag ? `<${tag}>left out</${tag}>` : 'left out';
  };
  const lines = log.trim().split('\n');
  const kept = lines.map(line => JSON.parse(line, shorten)).filter(({ type }) => !/^(raw|api-request)/.test(type));
  return kept.map(line => `${JSON.stringify(line)}\n`).join('');
}

function write(name, commands, kept, env = {}) {
  const [dir, home, stored] = [join(scratch, name), join(scratch, `${name}-home`), join(FIXTURES, name, 'stored')];
  rmSync(stored, { recursive: true, force: true });
  cpSync(join(FIXTURES, name), dir, { recursive: true });
  writeFileSync(join(dir, 'package.json'), '{ "type": "module" }');
  mkdirSync(home);
  const PATH = [dirname(process.execPath), join(checkout, 'node_modules/.bin'), '/usr/bin', '/bin'].join(delimiter);
  for (const args of commands) {
    const options = { cwd: dir, env: { PATH, HOME: home, ...env }, stdio: 'inherit' };
    const { status, signal } = spawnSync(process.execPath, args, options);
    if (args.includes('crash') ? signal !== 'SIGKILL' : status !== 0) throw new Error(`Failed: ${args.join(' ')}`);
  }

  const machine = [...placeholdersOf(dir), ['/checkout', checkout], ['/tmp/scratch', scratch]];
  const neutral = text => machine.reduce((result, [placeholder, value]) => result.replaceAll(value, placeholder), text);
  for (const path of globSync(kept, { cwd: dir, dot: true })) {
    // Under its own name, a .gitignore would keep its folder out of this repository.
    const target = join(stored, neutral(basename(path) === '.gitignore' ? `${path}.stored` : path));
    mkdirSync(dirname(target), { recursive: true });
    const text = neutral(readFileSync(join(dir, path), 'utf8'));
    writeFileSync(target, /(codex|claude)\/.*\.jsonl$/.test(path) ? withoutCliPrompts(text) : text);
  }
}

try {
  write(
    'run',
    PROVIDERS.map(provider => [ATF, 'job.ts', provider, 'crash']),
    ['state'],
  );
  write('scene', [[ATF, 'scene.ts', 'crash']], ['state']);
  write('replay', [FLOWS, [ATF, 'script.ts']], ['__recordings__'], { ATF_REPLAY: 'record' });
  write('gate', [FLOWS, [ATF, 'baseline', '--state-dir', 'state']], ['flows.baseline.json', 'state/report.json']);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

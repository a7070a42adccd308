// Fits the GitHub workflow to the project in the current folder.
import { existsSync } from 'node:fs';
import { readIfPresent } from '../../store/files.ts';
import { OWN_MANIFEST, installedVersion } from '../manifest.ts';
import template from './flows.yml';

interface PackageManager {
  name: string;
  /** Steps of the workflow that must come before Node's. */
  before?: string;
  /** Whether `setup-node` can cache its downloads. */
  isCached: boolean;
  install: string;
}

const CLIS = { codex: '@openai/codex', claude: '@anthropic-ai/claude-code' };
const LOCK_FILES = {
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
  'npm-shrinkwrap.json': 'npm',
};

export function findPackageManager(): PackageManager {
  const [, named, major] = /"packageManager"\s*:\s*"(\w+)@(\d+)/.exec(readIfPresent('package.json') ?? '') ?? [];
  const locked = Object.entries(LOCK_FILES).flatMap(([file, manager]) => (existsSync(file) ? manager : []));
  const name = named ?? locked[0] ?? 'npm';
  const isCached = locked.includes(name);
  if (name === 'pnpm') {
    const before = `- uses: pnpm/action-setup@v4${named ? '' : '\n  with:\n    version: 10'}`;
    return { name, before, isCached, install: 'pnpm install --frozen-lockfile' };
  }
  if (name === 'yarn') {
    const isClassic = named ? major === '1' : !existsSync('.yarnrc.yml');
    const install = isClassic ? 'yarn install --frozen-lockfile' : 'corepack enable && yarn install --immutable';
    return { name, isCached: isCached && isClassic, install };
  }
  if (name === 'bun') {
    return { name, before: '- uses: oven-sh/setup-bun@v2', isCached: false, install: 'bun install --frozen-lockfile' };
  }
  return { name: 'npm', isCached, install: isCached ? 'npm ci' : 'npm install' };
}

/** `config` is the text of the Vitest config that has the plugin. */
export function fitWorkflow(config: string): string {
  const { name, before, isCached, install } = findPackageManager();
  const code = config.replace(/^\s*\/\/.*|\/\*[\s*][^]*?\*\//gm, '');
  const hasMatrix = /\bmatrix\b/.test(code);
  const cells = hasMatrix ? cellsIn(code) : new Map([['default', providerIn(code)]]);
  const branch = /refs\/remotes\/origin\/([\w./-]+)/.exec(
    existsSync('.git/refs') ? (readIfPresent('.git/refs/remotes/origin/HEAD') ?? '') : '',
  )?.[1];
  let text = template
    .replace('branches: [main]', `branches: [${branch ?? 'main'}]`)
    .replace(
      /cell: \[.*\]/,
      `cell: [${[...cells.keys()].map(cell => (/^[a-z][\w-]*$/i.test(cell) ? cell : `'${cell}'`)).join(', ')}]`,
    )
    .replace(/^ *(?=- uses: actions\/setup-node)/gm, margin =>
      before ? `${before.replace(/^/gm, margin)}\n${margin}` : margin,
    )
    .replace(/^( *)cache: npm\n/gm, isCached ? `$1cache: ${name}\n` : '')
    .replaceAll('run: npm ci', `run: ${install}`);
  if (!hasMatrix) text = text.replace('"flows:$CELL"', 'flows');
  for (const [provider, cli] of Object.entries(CLIS)) {
    text = text.replace(`--global ${cli}`, `$&@${installedVersion(cli) ?? OWN_MANIFEST.devDependencies[cli]}`);
    const users = [...cells].filter(([, own]) => own === provider).map(([cell]) => `matrix.cell == '${cell}'`);
    if (users.length > 0)
      text = text.replaceAll(`matrix.cell == '${provider}'`, users.length > 1 ? `(${users.join(' || ')})` : users[0]!);
  }
  return text;
}

/** Each cell's provider, as far as the config's text shows them. */
function cellsIn(code: string): Map<string, string> {
  const start = /\bmatrix\s*:\s*\{/.exec(code);
  const body = start ? code.slice(start.index + start[0].length) : '';
  const cells = new Map<string, string>();
  let [depth, from, end] = [0, 0, 0];
  for (const { 0: bracket, index } of body.matchAll(/[{}]/g)) {
    depth += bracket === '{' ? 1 : -1;
    end = index;
    if (depth < 0) break;
    if (depth > 0) continue;
    const name = /^[\s,]*['"]?([\p{L}\p{N} ._+@-]+)['"]?\s*:/u.exec(body.slice(from))?.[1];
    if (name) cells.set(name.trim(), body.slice(from, index));
    from = index + 1;
  }
  if (cells.size === 0) return new Map(Object.keys(CLIS).map(provider => [provider, provider]));
  const fallback = providerIn(code.slice(0, start!.index) + body.slice(end));
  return new Map([...cells].map(([name, options]) => [name, providerIn(options, fallback)]));
}

function providerIn(code: string, fallback = 'codex'): string {
  return /\bprovider\s*:\s*['"](\w+)/.exec(code)?.[1] ?? fallback;
}

// Fits the GitHub workflow to the project in the current folder.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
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

/** The current folder and those above it, as far as the repository's top. Outside a repository, only the first. */
function foldersToTop(): string[] {
  const { stdout } = spawnSync('git', ['rev-parse', '--show-cdup'], { encoding: 'utf8' });
  const steps = (stdout as string | null)?.match(/\.\./g) ?? [];
  return ['.', ...steps.map((_, index) => join(...steps.slice(0, index + 1)))];
}

/** GitHub reads workflows only at the repository's top. */
export function workflowPath(): string {
  return join(foldersToTop().at(-1)!, '.github/workflows/flows.yml');
}

/** In a monorepo, packages are installed where the lock file is. */
function installFolder(): string {
  return foldersToTop().find(folder => Object.keys(LOCK_FILES).some(file => existsSync(join(folder, file)))) ?? '.';
}

export function findPackageManager(): PackageManager {
  const folder = installFolder();
  // The actions that set up Node and pnpm look only at the top.
  const isAtTop = folder === foldersToTop().at(-1);
  const [, named, major] =
    /"packageManager"\s*:\s*"(\w+)@(\d+)/.exec(readIfPresent(join(folder, 'package.json')) ?? '') ?? [];
  const locked = Object.entries(LOCK_FILES).flatMap(([file, manager]) =>
    existsSync(join(folder, file)) ? manager : [],
  );
  const name = named ?? locked[0] ?? 'npm';
  const isCached = isAtTop && locked.includes(name);
  if (name === 'pnpm') {
    const before = `- uses: pnpm/action-setup@v4${named && isAtTop ? '' : `\n  with:\n    version: ${major ?? 10}`}`;
    return { name, before, isCached, install: 'pnpm install --frozen-lockfile' };
  }
  if (name === 'yarn') {
    const isClassic = named ? major === '1' : !existsSync(join(folder, '.yarnrc.yml'));
    const install = isClassic ? 'yarn install --frozen-lockfile' : 'corepack enable && yarn install --immutable';
    return { name, isCached: isCached && isClassic, install };
  }
  if (name === 'bun') {
    return { name, before: '- uses: oven-sh/setup-bun@v2', isCached: false, install: 'bun install --frozen-lockfile' };
  }
  return { name: 'npm', isCached, install: locked.includes(name) ? 'npm ci' : 'npm install' };
}

/** `config` is the text of the Vitest config that has the plugin. */
export function fitWorkflow(config: string): string {
  const { name, before, isCached, install } = findPackageManager();
  const code = config.replace(/^\s*\/\/.*|\/\*[\s*][^]*?\*\//gm, '');
  const hasMatrix = /\bmatrix\b/.test(code);
  const cells = hasMatrix ? cellsIn(code) : new Map([['default', providerIn(code)]]);
  const top = foldersToTop().at(-1)!;
  const branch = /refs\/remotes\/origin\/([\w./-]+)/.exec(
    existsSync(join(top, '.git/refs')) ? (readIfPresent(join(top, '.git/refs/remotes/origin/HEAD')) ?? '') : '',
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
  const fromTop = (folder: string): string => relative(top, folder).replaceAll('\\', '/') || '.';
  return top === '.' ? text : inSubfolder(text, fromTop('.'), fromTop(installFolder()), install);
}

/** Commands follow `working-directory`, while actions' paths always start at the top. */
function inSubfolder(text: string, project: string, packages: string, install: string): string {
  const quote = (path: string): string => JSON.stringify(path);
  return text
    .replace(/^jobs:/m, line => `defaults:\n  run:\n    working-directory: ${quote(project)}\n\n${line}`)
    .replaceAll(`- run: ${install}\n`, line => `${line}        working-directory: ${quote(packages)}\n`)
    .replace(/(?<=^ +path: )(?!\|).+/gm, path => quote(posix.join(project, path)))
    .replace(/(?<=^ +)\.agenttaskflow\/.+/gm, path => posix.join(project, path));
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

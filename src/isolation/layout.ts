// What a box hides and shows by default, apart from the project and the agent's own folder.
import { existsSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../common/options.ts';
import { durableParents } from '../store/temp-folders.ts';
import { agentFolders } from './agents.ts';
import { madeFolder } from './files.ts';
import { cachesOf, credentialRules, furnishHome, pnpmStoreOf, toolRules } from './home.ts';
import { hasOverlays, type Tool } from './probe.ts';
import { hide, isWithin, read, realPath, replace, type Rule, write } from './view.ts';

export interface Layout {
  rules: Rule[];
  /** They go on top of the inherited ones. */
  variables: Environment;
}

/** `state` is the box's private folder. */
export async function layoutOf(tool: Tool, state: string, env: Environment, root: string): Promise<Layout> {
  const home = realPath(env.HOME ?? '/') ?? '/';
  const privateFolder = (...names: string[]): string => madeFolder(join(state, ...names));
  const secrets = [
    ...credentialRules(home),
    ...[...agentFolders(env).map(({ path }) => path), ...durableParents(env)].map(hide),
  ];

  if (tool.name === 'Seatbelt') {
    // HOME stays the real one, through which the Keychain is found, so tools are pointed at other caches.
    const cache = privateFolder('cache');
    const temporary = privateFolder('tmp');
    // The user's own profile may export secrets, and the system's reorders the PATH between these two.
    writeFileSync(join(cache, '.zshenv'), 'inherited=$PATH\n');
    writeFileSync(join(cache, '.zprofile'), 'PATH=$inherited\n');
    const profiles = ['.zshenv', '.zprofile', '.zshrc', '.zlogin'].map(name => hide(join(home, name)));
    return {
      rules: [...secrets, ...profiles, hide('/tmp'), hide(tmpdir()), write(cache), write(temporary)],
      variables: {
        TMPDIR: temporary,
        CLAUDE_CODE_TMPDIR: temporary,
        ZDOTDIR: cache,
        TMPPREFIX: join(temporary, 'zsh'),
        ...cacheVariables(cache),
      },
    };
  }

  const ownHome = join(state, 'homes', encodeURIComponent(home).slice(-200));
  const pnpmStore = pnpmStoreOf(root, home);
  if (!existsSync(ownHome)) furnishHome(madeFolder(ownHome), home, pnpmStore);
  const caches = [...cachesOf(home, env), pnpmStore].filter(path => existsSync(path));
  const access = caches.length > 0 && (await hasOverlays(tool)) ? 'cache' : 'write';
  const userFolders = Object.keys(env).filter(name => /^XDG_(?:CONFIG|DATA|STATE|CACHE)_HOME$/.test(name));
  return {
    rules: [
      // A read-only mount doesn't stop a connection to a socket, such as Docker's.
      hide('/run'),
      ...['/etc/resolv.conf', '/run/current-system'].map(read),
      ...[...loginHome(), tmpdir()].map(hide),
      // Programs need to write to /dev/shm, also where that is TMPDIR.
      ...(realPath(tmpdir()) === '/dev/shm' ? [replace('/dev/shm', privateFolder('shm'))] : []),
      replace('/tmp', privateFolder('tmp')),
      // Codex's own sandbox works out where /tmp is mounted from, and doesn't start unless that path is there.
      ...(isWithin('/tmp', state) ? [] : [write(privateFolder('tmp'))]),
      ...(existsSync('/var/tmp') ? [replace('/var/tmp', privateFolder('var-tmp'))] : []),
      ...userFolders
        .filter(name => !env[name]!.startsWith(`${env.HOME}/`) && existsSync(env[name]!))
        .map(name => replace(env[name]!, privateFolder(name))),
      ...(home === '/' ? [write(ownHome)] : [replace(env.HOME!, ownHome), ...toolRules(home)]),
      ...caches.map((path): Rule => ({
        path,
        access,
        from: privateFolder('caches', encodeURIComponent(path).slice(-200)),
      })),
      ...secrets,
    ],
    variables: { TMPDIR: '/tmp', ...(home === '/' && { HOME: ownHome }) },
  };
}

function cacheVariables(folder: string): Environment {
  const names = [
    'XDG_CACHE_HOME',
    'npm_config_cache',
    'YARN_CACHE_FOLDER',
    'PIP_CACHE_DIR',
    'UV_CACHE_DIR',
    'GOCACHE',
    'GOMODCACHE',
    'CARGO_HOME',
  ];
  return Object.fromEntries(names.map(name => [name, join(folder, name)]));
}

/** HOME may name another folder than the account's own, which holds credentials all the same. */
function loginHome(): string[] {
  try {
    return [userInfo().homedir].filter(home => !/^\/(?:usr|s?bin|dev|proc)(?:\/|$)/.test(home));
  } catch {
    // In a container, a user need not have an account.
    return [];
  }
}

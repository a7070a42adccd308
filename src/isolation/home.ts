// A box's home starts empty. Tools are put back read-only, and their settings as copies without credentials.
import { writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isExecutable } from '../process/search-path.ts';
import type { Environment } from '../common/options.ts';
import { createMasker } from '../common/secrets/index.ts';
import { entriesOf, linkedEntries, madeFolder, textOf } from './files.ts';
import { hide, isWithin, read, type Rule } from './view.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

const TOOLS = words(`
  .nvm .fnm .volta .bun .deno .pyenv .rbenv .rvm .gem .asdf .cargo .rustup .sdkman .jdks .dotnet .ghcup .opam .nix-profile
  go/bin miniconda3 miniforge3 anaconda3 .local/bin .local/lib .local/pipx .local/state/fnm_multishells
  .local/share/pnpm .local/share/fnm .local/share/mise .local/share/uv .local/share/pipx .local/share/gem
  .local/share/virtualenvs .local/share/claude .config/mise .tool-versions
  .cache/ms-playwright .cache/puppeteer .cache/Cypress .agents`);

const CACHES = words(`
  .npm/_cacache .npm/_npx .cache/node/corepack .local/share/pnpm/store .yarn/berry/cache .bun/install/cache .nvm/.cache
  .cargo/registry .cargo/git .rustup/tmp .rustup/downloads go/pkg .m2/repository .gradle/caches .gradle/wrapper .nuget/packages`);

const SETTINGS = words(`
  .npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/mise/config.toml
  .config/pnpm/rc .config/pnpm/config.yaml .cargo/config.toml .config/go/env .config/git/ignore .config/git/attributes`);

const GIT_SETTINGS = ['.gitconfig', '.config/git/config'];
const FILE_IN_GIT_SETTINGS = /^\s*(?:\[.*\]\s*)?(?:path|excludesfile|attributesfile|template)\s*=\s*"?([^"#;\r\n]+)/gim;

// The user's own profile may export secrets. The system's resets the PATH, so ours restores the one that the shell got.
// In Codex's own sandbox, `$$` is not the shell's number in /proc.
const PROFILE = String.raw`{
  read -r own_id inherited < /proc/self/stat
  inherited=$(tr '\0' '\n' < "/proc/$own_id/environ" | sed -n 's/^PATH=//p')
} 2> /dev/null
[ -z "$inherited" ] || export PATH="$inherited"
unset own_id inherited
`;

const CREDENTIALS = words(`
  .ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .pgpass .vault-token .password-store .terraform.d
  .config/gcloud .config/gh .config/glab-cli .config/op .config/git/credentials .cargo/credentials .cargo/credentials.toml
  .gem/credentials .local/share/gem/credentials .local/share/uv/credentials .local/share/keyrings .m2/settings.xml
  .gradle/gradle.properties .bash_history .zsh_history .local/state/agenttaskflow`);

const CACHE_VARIABLE =
  /^(?:npm_config_cache|YARN_CACHE_FOLDER|(?:PIP|UV|POETRY)_CACHE_DIR|GO(?:MOD)?CACHE|COREPACK_HOME)$/i;
const CREDENTIAL_LINE = /^[^=]*(?:token|password|smtppass|api_?key|_auth|authident|secret|extraheader)[\w"-]*\s*[=:]/i;

export function credentialRules(home: string): Rule[] {
  return CREDENTIALS.map(path => hide(join(home, path)));
}

export function toolRules(home: string): Rule[] {
  const exceptions = [...CACHES, ...SETTINGS, ...CREDENTIALS];
  // A folder with a cache in it is shown entry by entry, so that the tool can make the cache where there is none yet.
  const show = (path: string): Rule[] => {
    if (exceptions.includes(path)) return [];
    if (path === '.nvm' || !exceptions.some(other => isWithin(path, other))) return [read(join(home, path))];
    return entriesOf(join(home, path)).flatMap(name => show(join(path, name)));
  };
  const skills = join(home, '.agents/skills');
  return [...TOOLS.flatMap(show), ...[skills, ...linkedEntries(skills)].map(read)];
}

/** The folders that tools download to, under the home or where a variable puts them. */
export function cachesOf(home: string, env: Environment): string[] {
  const named = Object.entries(env).filter(([name]) => CACHE_VARIABLE.test(name));
  return [
    ...CACHES.map(path => join(home, path)),
    ...named.map(([, path = '']) => path),
    ...(env.CARGO_HOME ? [join(env.CARGO_HOME, 'registry'), join(env.CARGO_HOME, 'git')] : []),
    ...(env.GOPATH ? [join(env.GOPATH, 'pkg')] : []),
  ].filter(path => path.startsWith('/'));
}

/** The store of the pnpm that installed the packages in `root`, or else the default one. */
export function pnpmStoreOf(root: string, home: string): string {
  const used = /storeDir"?: "?(\/.*\/\.?pnpm[-/]store)\/v\d+"?,?$/m.exec(
    textOf(join(root, 'node_modules/.modules.yaml')),
  );
  return used?.[1] ?? join(home, '.local/share/pnpm/store');
}

/** Fills `folder`, which stands for `home` in a box. */
export function furnishHome(folder: string, home: string, pnpmStore: string): void {
  const masker = createMasker();
  const files = [...SETTINGS, ...gitSettingsIn(home)].map(name => {
    const lines = textOf(join(home, name)).split('\n');
    let text = lines.filter(line => !CREDENTIAL_LINE.test(line) && !masker.finds(line)).join('\n');
    // The signing key is hidden.
    if (/^\s*gpgsign\b/im.test(text)) text += '\n[commit]\ngpgsign = false\n[tag]\ngpgsign = false\n';
    // No hard link reaches from one mount to another, so pnpm would otherwise start a store in the workspace.
    if (name === '.config/pnpm/rc') text += `\nstore-dir=${pnpmStore}\n`;
    if (name === '.config/pnpm/config.yaml' && !text.includes('storeDir'))
      text += `\nstoreDir: ${JSON.stringify(pnpmStore)}\n`;
    return [name, text] as const;
  });
  for (const [name, text] of [...files, ['.profile', PROFILE], ['.zprofile', PROFILE]] as const) {
    if (text === '') continue;
    madeFolder(dirname(join(folder, name)));
    writeFileSync(join(folder, name), text);
  }
}

/** Git's settings files, with those under `home` that they include or name. A user's name is often in one of the latter. */
function gitSettingsIn(home: string): Set<string> {
  const names = new Set(GIT_SETTINGS);
  for (const name of names) {
    for (const [, named = ''] of textOf(join(home, name)).matchAll(FILE_IN_GIT_SETTINGS)) {
      const path = resolve(
        home,
        dirname(name),
        named.trim().replace(/^~(?=\/)/, () => home),
      );
      // A diff tool has a `path` too.
      if (isWithin(home, path) && !isExecutable(path)) names.add(relative(home, path));
    }
  }
  return names;
}

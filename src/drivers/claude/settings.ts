import { existsSync } from 'node:fs';
import { readdir, readFile, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import { isPlainObject } from '../../common/json.ts';
import type { Environment } from '../../common/options.ts';

export type Settings = Record<string, unknown> & { env?: Environment };

/** Settings that are shell commands, in which people write keys. */
const LOGIN_COMMANDS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'];

/** What of the user's settings still holds when their instructions, skills and hooks are left out. */
const KEPT_SETTINGS = [
  ...LOGIN_COMMANDS,
  'env',
  'forceLoginMethod',
  'forceLoginOrgUUID',
  'model',
  'permissions',
  'sandbox',
];

/** The settings that `instructionFiles` and a workspace call for. Most agents need none. */
export async function settingsFor(launch: Launch, env: Environment): Promise<Settings> {
  // Memory is a file of instructions too, and would carry what one trial learned into the next.
  const noMemory = { autoMemoryEnabled: false };
  const ownSandbox = launch.skipsOwnSandbox ? { sandbox: { enabled: false } } : {};
  if (launch.instructionFiles === 'none') return { ...noMemory, ...ownSandbox, claudeMdExcludes: ['**'] };

  const configDir = configDirOf(launch, env);
  let settings: Settings = {};
  if (launch.instructionFiles === 'project') {
    const user = await readSettings(join(configDir, 'settings.json')).catch(noSettings);
    const kept = Object.fromEntries(Object.entries(user).filter(([key]) => KEPT_SETTINGS.includes(key)));
    // In a project below the home folder, the user's files would load as those of a parent folder.
    settings = { ...kept, ...noMemory, claudeMdExcludes: instructionsIn(await realFolder(configDir)) };
  }
  settings = merge(settings, ownSandbox);
  return launch.inWorkspace
    ? merge(settings, { ...noMemory, ...(await excludeParentFolders(launch.cwd, configDir)) })
    : settings;
}

/** The workspace's skills that a skill of the user's would replace. */
export async function shadowedSkills(launch: Launch, env: Environment): Promise<string[]> {
  if (!launch.inWorkspace || launch.instructionFiles !== 'all') return [];
  const own = join(launch.cwd, '.claude');
  const isIn = (folder: string, name: string): boolean => existsSync(join(folder, 'skills', name, 'SKILL.md'));
  const names = await readdir(join(own, 'skills')).catch(() => []);
  return names.filter(name => isIn(own, name) && isIn(configDirOf(launch, env), name));
}

/** The MCP servers that the workspace names, or why they are unknown. */
export async function workspaceServers({ inWorkspace, instructionFiles, cwd }: Launch): Promise<string[] | Error> {
  if (!inWorkspace || instructionFiles === 'none') return [];
  return readSettings(join(cwd, '.mcp.json')).then(serverNames, (error: Error) =>
    error instanceof SyntaxError ? error : [],
  );
}

function configDirOf(launch: Launch, env: Environment): string {
  return resolve(launch.cwd, env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), '.claude'));
}

/** Claude Code looks for instructions and MCP servers in every folder above its own, even past a git root. */
async function excludeParentFolders(workspace: string, configDir: string): Promise<Settings> {
  const userFolder = await realFolder(configDir);
  const claudeMdExcludes: string[] = [];
  const disabledMcpjsonServers: string[] = [];
  const ownServers = await serversIn(workspace);
  for (let folder = await realFolder(workspace); folder !== dirname(folder);) {
    folder = dirname(folder);
    claudeMdExcludes.push(pattern(folder, '*.md'));
    if (join(folder, '.claude') !== userFolder) claudeMdExcludes.push(...instructionsIn(join(folder, '.claude')));
    disabledMcpjsonServers.push(...(await serversIn(folder)).filter(name => !ownServers.includes(name)));
  }
  return { claudeMdExcludes, disabledMcpjsonServers };
}

/** Patterns for the instruction files of a `.claude` folder. */
function instructionsIn(configFolder: string): string[] {
  return [pattern(configFolder, '*.md'), pattern(configFolder, 'rules/**')];
}

function pattern(folder: string, glob: string): string {
  return join(folder.replace(/[*()[\]{}!+@|]/g, '?'), glob);
}

async function serversIn(folder: string): Promise<string[]> {
  return serverNames(await readSettings(join(folder, '.mcp.json')).catch(noSettings));
}

function serverNames({ mcpServers }: Settings): string[] {
  return isPlainObject(mcpServers) ? Object.keys(mcpServers) : [];
}

/** The value of `--settings`: JSON, or the path of a file. */
export async function parseSettingsOption(value: string, cwd: string): Promise<Settings> {
  try {
    return value.trimStart().startsWith('{')
      ? (JSON.parse(value) as Settings)
      : await readSettings(resolve(cwd, value));
  } catch (error) {
    throw new ConfigError(`The --settings in extraArgs could not be read: ${(error as Error).message}`);
  }
}

/** Any user of the machine can read a command line, so what may hold a key goes into variables. */
export function withoutSecrets({ env, ...settings }: Settings): { settings: Settings; variables: Environment } {
  const variables = { ...env };
  for (const key of LOGIN_COMMANDS) {
    const command = settings[key];
    if (typeof command !== 'string' || command === '') continue;
    const name = `ATF_${key.toUpperCase()}`;
    variables[name] = command;
    settings[key] = process.platform === 'win32' ? `%${name}%` : `eval "$${name}"`;
  }
  return { settings, variables };
}

/** As Claude Code merges settings: lists add up, and otherwise the later value wins. */
export function merge(earlier: Settings, later: Settings): Settings {
  const merged = { ...earlier };
  for (const [key, value] of Object.entries(later)) {
    const old = merged[key];
    if (Array.isArray(old) && Array.isArray(value)) merged[key] = [...old, ...value];
    else merged[key] = isPlainObject(old) && isPlainObject(value) ? merge(old, value) : value;
  }
  return merged;
}

async function readSettings(path: string): Promise<Settings> {
  return { ...(JSON.parse(new TextDecoder().decode(await readFile(path))) as Settings) };
}

/** Claude Code, too, passes over a file that is missing or broken. */
function noSettings(): Settings {
  return {};
}

function realFolder(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}

// Where each agent keeps its login, its settings and its conversations.
import { dirname, join, resolve } from 'node:path';
import type { Launch } from '../common/driver.ts';
import { isPlainObject, tryParseJson } from '../common/json.ts';
import type { Environment } from '../common/options.ts';
import { ancestorsOf } from '../common/paths.ts';
import { entriesOf, pathsIn, textOf } from './files.ts';
import { isWithin, kindOf } from './view.ts';

export interface AgentFolder {
  path: string;
  /** The variable that names the folder. */
  variable?: string;
  /** The entries that hold the login or guard its refresh. */
  login: RegExp;
  /** Entries that instruct the agent or make it run something. Names without a dot are folders. */
  settings: string[];
  /** Folders that it fills as it goes. They are made beforehand, so that each box can have its own. */
  history: string[];
  /** The folder of saved conversations. */
  transcripts: string;
}

interface KnownAgent extends Omit<AgentFolder, 'path'> {
  name: string;
  folder: string;
}

const OTHER_AGENT = {
  history: [],
  login: /^(?:auth|oauth_creds|google_accounts|config)\.json|\.lock/,
  settings: ['settings.json', 'mcp-config.json', 'GEMINI.md', 'QWEN.md', 'agents', 'commands', 'extensions', 'skills'],
};

const AGENTS: KnownAgent[] = [
  {
    name: 'codex',
    folder: '.codex',
    variable: 'CODEX_HOME',
    login: /^(?:auth\.|\.credentials\.json$)|\.lock$/,
    settings: ['config.toml', 'AGENTS.md', 'AGENTS.override.md', 'hooks.json', 'agents', 'prompts', 'rules', 'skills'],
    history: ['log', 'memories', 'shell_snapshots', 'tmp'],
    transcripts: 'sessions',
  },
  {
    name: 'claude',
    folder: '.claude',
    variable: 'CLAUDE_CONFIG_DIR',
    login: /^\.credentials\.|^\.(?!claude).*\.lock/,
    settings: [
      'settings.json',
      'CLAUDE.md',
      'agents',
      'commands',
      'hooks',
      'output-styles',
      'plugins',
      'rules',
      'skills',
    ],
    history: ['backups', 'file-history', 'plans', 'session-env', 'sessions', 'shell-snapshots', 'tasks', 'todos'],
    transcripts: 'projects',
  },
  { ...OTHER_AGENT, name: 'gemini', folder: '.gemini', transcripts: 'tmp' },
  { ...OTHER_AGENT, name: 'qwen', folder: '.qwen', transcripts: 'projects' },
  { ...OTHER_AGENT, name: 'copilot', folder: '.copilot', transcripts: 'session-state' },
  { ...OTHER_AGENT, name: 'opencode', folder: '.local/share/opencode', transcripts: 'storage' },
];

const PROJECT_SETTINGS = [
  '.codex/config.toml',
  '.codex/hooks.json',
  '.mcp.json',
  '.claude/settings.json',
  '.claude/settings.local.json',
];
const COMMAND_SETTING = /\b(?:command|args)"?\s*[:=]\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\])/g;
const SERVICE_KEYS =
  /^(?:mcpServers|mcp|provider|modelProviders|env|apiKeyHelper|\w+(?:AuthRefresh|CredentialExport))$/;

export function environmentOf({ inheritedEnv, env }: Launch): Environment {
  return { ...inheritedEnv, ...env };
}

export function commandLineOf({ provider, command = [provider], extraArgs }: Launch): string[] {
  return [...command, ...extraArgs];
}

/** The folders of all known agents, or of the one that `launch` starts. */
export function agentFolders(env: Environment, launch?: Launch): AgentFolder[] {
  const named =
    launch?.provider === 'acp'
      ? launch.command?.map(word => word.split('/').slice(-4).join('/')).join(' ')
      : launch?.provider;
  return AGENTS.filter(({ name }) => named?.includes(name) ?? true).map(({ folder, variable, ...rest }) => ({
    ...rest,
    variable,
    path: resolve(launch?.cwd ?? '/', (variable && env[variable]) || join(env.HOME ?? '/', folder)),
  }));
}

/** Settings that an agent keeps outside its folder. */
export function settingsBesideFolder(launch: Launch): string[] {
  const { HOME = '/' } = environmentOf(launch);
  const names = { '.claude': '.claude.json', opencode: '.config/opencode' };
  const folders = agentFolders({ HOME }, launch);
  return Object.entries(names).flatMap(([end, name]) =>
    folders.some(({ path }) => path.endsWith(end)) ? join(HOME, name) : [],
  );
}

/** The text of each settings file that the agent may load, by its path. */
export function settingsOf(launch: Launch): Map<string, string> {
  const env = environmentOf(launch);
  const folders = [...agentFolders(env, launch).map(({ path }) => path), ...settingsBesideFolder(launch)];
  const own = launch.provider === 'codex' ? /^\.codex/ : launch.provider === 'claude' ? /^\.(?:claude|mcp)/ : /^/;
  const files = [
    ...folders.flatMap(path =>
      kindOf(path) === 'file'
        ? path
        : entriesOf(path)
            .filter(isSettingsFile)
            .map(name => join(path, name)),
    ),
    ...(launch.inWorkspace ? [launch.cwd] : ancestorsOf(launch.cwd)).flatMap(folder =>
      PROJECT_SETTINGS.filter(name => own.test(name)).map(name => join(folder, name)),
    ),
    ...launch.extraArgs
      .flatMap(arg => [...pathsIn(arg), resolve(launch.cwd, arg.replace(/^--[\w-]+=/, ''))])
      .filter(path => /\.(?:json|toml)$/.test(path)),
  ];
  return new Map(files.map(path => [path, textOf(path)]));
}

/** The parts of an agent's settings and arguments that set up its model service and its MCP servers. */
export function serviceSettingsOf(launch: Launch): string {
  const parts = [...settingsOf(launch)].map(([path, text]) =>
    path.endsWith('.toml') ? servicesInToml(text) : servicesInJson(text),
  );
  return [...parts, ...commandLineOf(launch)].join('\n');
}

/** What the user's own settings run, and what their own instructions import. */
export function filesNamedByUser(launch: Launch): string[] {
  const env = environmentOf(launch);
  const home = env.HOME ?? '/';
  const own = [...settingsOf(launch)].filter(([path]) => !isWithin(launch.cwd, path));
  const commands = own.flatMap(([, text]) => text.match(COMMAND_SETTING) ?? []);
  const instructions = new Set(agentFolders(env, launch).map(({ path }) => join(path, 'CLAUDE.md')));
  for (const file of instructions) {
    for (const [, path = ''] of textOf(file).matchAll(/(?<=^|\s)@(\S+\.md)\b/g)) {
      const imported = resolve(
        dirname(file),
        path.replace(/^~(?=\/)/, () => home),
      );
      if (kindOf(imported)) instructions.add(imported);
    }
  }
  return [...commands.flatMap(text => pathsIn(text, home)), ...[...instructions].slice(1)].filter(
    path => kindOf(path) === 'file',
  );
}

function isSettingsFile(name: string): boolean {
  return /config\.toml$|^(?:settings|hooks|mcp-config|opencode|\.claude)\.json$/.test(name);
}

function servicesInToml(text: string): string {
  const tables = text.replace(/(?:^|\s)#.*/g, '').split(/^(?=\s*\[[\w[])/m);
  return tables
    .flatMap(table =>
      /^\s*\[.*(?:mcp_servers|model_providers)/.test(table)
        ? table
        : (table.match(/^.*(?:mcp_servers|model_provider|base_url).*/gm) ?? []),
    )
    .join('\n');
}

function servicesInJson(text: string): string {
  // The agents pass over a broken file too.
  const settings = tryParseJson(text);
  return isPlainObject(settings)
    ? JSON.stringify(Object.entries(settings).filter(([key]) => SERVICE_KEYS.test(key)))
    : '';
}

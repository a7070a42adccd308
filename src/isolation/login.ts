// An agent's own folder in a box. A refreshed login is renamed into that folder, so where there is a login the folder
// must be the real one: a copy or an overlay would lose the new token, and with it the user's login.
import { hash } from 'node:crypto';
import { existsSync, linkSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Launch } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import { filesBelow } from '../common/files.ts';
import { type AgentFolder, environmentOf } from './agents.ts';
import { entriesOf, linkedEntries, madeFolder } from './files.ts';
import { holdPlaceholders } from './placeholders.ts';
import { hide, isWithin, kindOf, read, realPath, replace, type Rule, write } from './view.ts';

export interface OpenedFolder {
  rules: Rule[];
  close(): void;
}

const OTHER_SETTINGS =
  /^(?:plugins|local|packages|bin|\.claude\.json|models_cache\.json|\.env)$|\.(?:md|toml|sh|py|[cm]?js)$|settings.*\.json$/;
const LOGIN_FILE = /(?:auth|credentials|creds|^config)\.json/;

/** `own` is a private folder, for what replaces the agent's history. */
export function openAgentFolder(folder: AgentFolder, launch: Launch, own: string): OpenedFolder {
  if (launch.persist) madeFolder(folder.path);
  const path = realPath(folder.path);
  if (path === undefined) return { rules: [], close() {} };
  const isSetting = (name: string): boolean => folder.settings.includes(name) || OTHER_SETTINGS.test(name);
  const logins = loginsIn(folder);
  const hasLogin = logins.length > 0;
  const linked = linkedLoginRules(folder, launch);
  const covered = [...folder.settings, ...folder.history, folder.transcripts];
  const release = hasLogin ? holdPlaceholders(path, covered) : undefined;

  const rules = [hasLogin ? write(folder.path) : replace(folder.path, madeFolder(own))];
  const shown: Rule[] = [];
  for (const name of entriesOf(path)) {
    const entry = join(path, name);
    if (isSetting(name)) shown.push(read(entry), ...linkedEntries(entry).map(read));
    else if (logins.includes(realPath(entry) ?? '')) shown.push(write(entry));
    else if (hasLogin && !folder.login.test(name))
      rules.push(replace(entry, emptyLike(entry, join(madeFolder(own), name))));
  }
  const saved = launch.persist || launch.sessionId ? openTranscripts(path, folder.transcripts, launch) : undefined;
  return {
    rules: [...rules, ...linked, ...shown, ...(saved?.rules ?? [])],
    close() {
      saved?.close();
      release?.();
    },
  };
}

/** Where the files that hold the login really are. */
function loginsIn({ path, login }: AgentFolder): string[] {
  const names = entriesOf(path).filter(name => login.test(name) && LOGIN_FILE.test(name));
  return names.flatMap(name => realPath(join(path, name)) ?? []);
}

/** A login may be a link. Codex follows it and renames the new one into that folder, so it must be the real one too. */
function linkedLoginRules(agentFolder: AgentFolder, launch: Launch): Rule[] {
  const logins = loginsIn(agentFolder);
  const home = realPath(environmentOf(launch).HOME ?? '/') ?? '/';
  const folders = new Set(logins.map(login => dirname(login)));
  folders.delete(realPath(agentFolder.path) ?? '');
  return [...folders].flatMap(folder => {
    if (isWithin(folder, home) || ['.git', 'package.json'].some(name => kindOf(join(folder, name)))) {
      throw new ConfigError(
        `The agent's login is a link into ${folder}, which a box can't open for its refresh. ` +
          'Move the file to a folder of its own, or set isolation: false.',
      );
    }
    const entries = entriesOf(folder).map(name => join(folder, name));
    return [write(folder), ...entries.filter(path => realPath(path) === path && !logins.includes(path)).map(hide)];
  });
}

/** For Seatbelt, which can put nothing in another thing's place: what exists of other conversations is hidden. */
export function agentFolderInPlace(agentFolder: AgentFolder, launch: Launch): Rule[] {
  const { path, settings, transcripts } = agentFolder;
  const { sessionId, cwd } = launch;
  const ownName = cwd.replace(/[^a-zA-Z0-9]/g, '-');
  const today = new Date().toLocaleDateString('sv').replaceAll('-', '/');
  const others = (folder: string): Rule[] =>
    entriesOf(folder).flatMap(name => {
      const entry = join(folder, name);
      if (sessionId !== undefined && name.includes(sessionId)) return [];
      const isWrittenTo = name === ownName || today.startsWith(relative(join(path, transcripts), entry));
      return isWrittenTo ? others(entry) : [hide(entry)];
    });
  const resumed =
    sessionId === undefined ? [] : filesBelow(join(path, transcripts)).filter(file => file.includes(sessionId));
  return [
    write(path),
    ...linkedLoginRules(agentFolder, launch),
    ...[...settings, 'plugins'].map(name => read(join(path, name))),
    ...['history.jsonl', 'file-history', 'archived_sessions'].map(name => hide(join(path, name))),
    ...others(join(path, transcripts)),
    ...resumed.map(file => write(join(path, transcripts, file))),
  ];
}

const SAVED = '.agenttaskflow';

/**
 * The box gets a folder of transcripts with this conversation alone, whose files join the others when it closes. That
 * folder is inside the real one and named after the run, so that the conversation survives a crash.
 */
function openTranscripts(folder: string, name: string, { sessionDir, sessionKey, sessionId }: Launch): OpenedFolder {
  const key = hash('sha256', `${sessionDir}\0${sessionKey ?? crypto.randomUUID()}`).slice(0, 16);
  const [all, own] = [madeFolder(join(folder, name)), madeFolder(join(folder, name, SAVED, key))];
  for (const file of sessionId === undefined
    ? []
    : filesBelow(all).filter(path => path.includes(sessionId) && !path.startsWith(SAVED))) {
    madeFolder(dirname(join(own, file)));
    if (!existsSync(join(own, file))) linkSync(join(all, file), join(own, file));
  }
  return {
    rules: [replace(all, own)],
    close() {
      // Claude Code also keeps a project's memory there, which would instruct the user's own sessions.
      for (const file of filesBelow(own).filter(path => !path.includes('/memory/'))) {
        madeFolder(dirname(join(all, file)));
        renameSync(join(own, file), join(all, file));
      }
      rmSync(own, { recursive: true, force: true });
    },
  };
}

function emptyLike(entry: string, path: string): string {
  if (kindOf(entry) === 'folder') madeFolder(path);
  else writeFileSync(path, '');
  return path;
}

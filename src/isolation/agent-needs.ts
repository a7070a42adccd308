import { dirname, isAbsolute, join } from 'node:path';
import { placesOf } from '../process/search-path.ts';
import type { Launch } from '../common/driver.ts';
import type { Environment } from '../common/options.ts';
import {
  agentFolders,
  commandLineOf,
  environmentOf,
  filesNamedByUser,
  serviceSettingsOf,
  settingsBesideFolder,
} from './agents.ts';
import { bashAsLoginShell } from './background-jobs.ts';
import { madeFolder, pathsIn } from './files.ts';
import { agentFolderInPlace, openAgentFolder } from './login.ts';
import type { Tool } from './probe.ts';
import { cloudsOf, isCertificateVariable, serviceVariables } from './variables.ts';
import { kindOf, read, realPath, replace, type Rule, write } from './view.ts';

/** What a box must show to one agent, beyond what it shows to a check. */
export interface AgentNeeds {
  rules: Rule[];
  /** Programs and other files that its command line and its login name. */
  named: string[];
  /** Files that the user's own settings name. Those of the project stay hidden. */
  helpers?: string[];
  variables: Environment;
  usesVariable(this: void, name: string): boolean;
  close(this: void): void;
}

export const CHECK_NEEDS: AgentNeeds = {
  rules: [],
  named: [],
  variables: {},
  usesVariable: isCertificateVariable,
  close() {},
};

const LOGIN_COMMAND = /"(?:apiKeyHelper|\w+(?:AuthRefresh|CredentialExport))","((?:[^"\\]|\\.)*)"/g;

/** `own` is a folder that is private to this agent. */
export function needsOf(launch: Launch, own: string, tool?: Tool): AgentNeeds {
  const env = environmentOf(launch);
  const { HOME: home = '/' } = env;
  const [program = '', ...args] = commandLineOf(launch);
  const named = [
    ...placesOf(program, env, launch.cwd).filter(kindOf).slice(0, 1),
    ...args.flatMap(arg => (isAbsolute(arg) && kindOf(arg) ? arg : pathsIn(arg))),
  ];
  const isOwnShell = tool?.name === 'bubblewrap' && launch.provider === 'codex' && launch.approvesAll;
  const rules = isOwnShell ? bashAsLoginShell(own) : [];
  if (launch.script !== undefined || launch.provider === 'scripted') {
    return { ...CHECK_NEEDS, rules, named };
  }

  const services = serviceSettingsOf(launch);
  const usesVariable = serviceVariables(launch, services);
  const loginFiles = Object.entries(env).flatMap(([name, value = '']) =>
    usesVariable(name) && kindOf(value) === 'file' && isAbsolute(value) ? value : [],
  );
  named.push(...loginFiles, ...[...services.matchAll(LOGIN_COMMAND)].flatMap(([, line = '']) => pathsIn(line, home)));
  const clouds = cloudsOf(launch, services).flatMap(cloud => [
    ...cloud.read.map(path => read(join(home, path))),
    ...cloud.write.map(path => write(join(home, path))),
  ]);
  rules.push(...clouds, ...settingsBesideFolder(launch).map(read));

  // Codex's database lists every conversation, with its first prompt. A new one is made far sooner in memory.
  const database = tool?.name === 'bubblewrap' ? undefined : madeFolder(join(own, 'database'));
  const variables = { CODEX_SQLITE_HOME: database ?? '/dev/shm' };
  if (database) rules.push(write(database));
  const helpers = filesNamedByUser(launch);
  const folders = agentFolders(env, launch);
  if (tool?.name === 'Seatbelt') {
    const keychain = [join(home, 'Library/Keychains'), join(dirname(env.TMPDIR ?? '/'), 'C/mds')].map(write);
    rules.push(...keychain, ...folders.flatMap(folder => agentFolderInPlace(folder, launch)));
    return { rules, named, helpers, variables, usesVariable, close() {} };
  }

  // Nobody knows where an unknown agent saves a conversation, so its whole home is kept with the run.
  if (folders.length === 0 && launch.persist && realPath(home))
    rules.push(replace(home, madeFolder(join(launch.sessionDir, 'agent-home'))));
  const opened = folders.map((folder, index) => openAgentFolder(folder, launch, join(own, `folder-${index}`)));
  rules.push(...opened.flatMap(folder => folder.rules));
  return { rules, named, helpers, variables, usesVariable, close: () => opened.forEach(folder => folder.close()) };
}

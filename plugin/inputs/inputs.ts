// What a flow depends on. Watch mode, `--changed` and resuming all go by this.
import { delimiter, isAbsolute, resolve } from 'node:path';
import type { AgentOptions, FileSources } from '../../src/common/options.ts';
import { pathWithin } from '../../src/common/paths.ts';

/** Each `path` is absolute. */
export type Input =
  /** A file with what it imports, or a folder. */
  | { kind: 'path'; path: string }
  /** A flow file with the modules that Vite loaded for it. */
  | { kind: 'modules'; path: string }
  /** The instruction files that an agent loads when it works in this folder. */
  | { kind: 'instructions'; path: string }
  /** What git tracks in the repository of this folder, which an agent without a workspace can read. */
  | { kind: 'tracked'; path: string }
  /** A workspace that is made from the repository of this folder. */
  | { kind: 'revision'; path: string; revision: string }
  /** The files below this folder that `setup` or `env.PATH` names. */
  | { kind: 'setup'; path: string; commands: readonly string[] }
  /** The option `inputs`, or what `overlay` or `hidden` takes from the working tree, from this folder. */
  | { kind: 'globs'; path: string; globs: readonly string[] };

/** `folder` is that of the flow file, and `root` the project's. */
export function inputsOf(options: AgentOptions, folder: string, root: string): Input[] {
  const { cwd = root, workspace, inputs: globs } = options;
  const inputs = namedInputs(options, root);
  if (workspace === undefined) inputs.push({ kind: 'instructions', path: cwd });
  if (workspace === undefined && !globs) inputs.push({ kind: 'tracked', path: cwd });
  if (globs) for (const path of new Set([cwd, folder])) inputs.push({ kind: 'globs', path, globs });
  return inputs;
}

/** What an agent's options name, or a step's request to the host. */
export function namedInputs(options: AgentOptions & { from?: string; hidden?: FileSources }, root: string): Input[] {
  const { cwd = root, script, model, workspace, overlay, from, hidden, setup, command = [], extraArgs = [] } = options;
  const { dir, git } = (typeof workspace === 'object' ? workspace : { dir: workspace }) as Record<
    string,
    string | undefined
  >;
  const laid = [overlay, hidden].flatMap(map => Object.entries(map ?? {}));
  const sources = laid.map(([, source]) => source);
  const named = [script, model, dir, from, ...sources].filter(path => typeof path === 'string' && isAbsolute(path));
  // A wrapper, or an argument such as `--mcp-config=servers.json`, if it is a part of the project.
  const inArguments = [command, extraArgs]
    .flat()
    .filter(word => /^\S*[./]\w\S*$/.test(word))
    .map(word => resolve(cwd, word.replace(/^[\w.-]+=/, '')))
    .filter(path => pathWithin(root, path) && !path.includes('node_modules'));
  const inputs = [...(named as string[]), ...inArguments].map((path): Input => ({ kind: 'path', path: resolve(path) }));
  if (git !== undefined) inputs.push({ kind: 'revision', path: cwd, revision: git });
  const onPath = options.env?.PATH?.split(delimiter).filter(path => isAbsolute(path) && pathWithin(root, path)) ?? [];
  const commands = [...(setup ?? []), ...onPath];
  if (commands.length > 0) inputs.push({ kind: 'setup', path: root, commands });
  for (const [target, source] of laid) {
    if (typeof source !== 'object' || !source || !('git' in source)) continue;
    if (source.git !== 'working-tree') inputs.push({ kind: 'revision', path: cwd, revision: source.git });
    else inputs.push({ kind: 'globs', path: cwd, globs: [target] });
  }
  return inputs;
}

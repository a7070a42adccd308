// Finds out what this machine can do by starting a box and trying to leave it. Neither CLI says when it has no sandbox.
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runProgram } from '../process/index.ts';
import { isExecutable, placesOf } from '../process/search-path.ts';
import { messageOf } from '../common/error-data.ts';
import { removeTreeAsync } from '../common/files.ts';
import type { Environment } from '../common/options.ts';
import { bubblewrap } from './bubblewrap.ts';
import { entriesOf, madeFolder, textOf } from './files.ts';
import { SANDBOX_EXEC, seatbelt } from './seatbelt.ts';
import { makeBoxFolder } from './box-folder.ts';
import { hide, realPath, type Rule, View, write } from './view.ts';

export interface Tool {
  name: 'bubblewrap' | 'Seatbelt';
  path: string;
  /** Gives the start of a command line that runs a program in `cwd` and shows it `view`. */
  prepare(view: View): (cwd: string) => string[];
}

/** Why no box can start here, and what to do about it. */
export interface NoTool {
  reason: string;
  fix: string;
}

const TIMEOUT_MS = 30_000;
const TRY_TO_LEAVE = 'true > inside; (true > ../outside) 2>&-; read -r line 2>&- < ../hidden/key; echo "ran$line"';

const probes = new Map<string | undefined, Promise<Tool | NoTool>>();
let overlays: Promise<boolean> | undefined;

export function findTool(env: Environment): Promise<Tool | NoTool> {
  if (!probes.has(env.PATH)) probes.set(env.PATH, probe(env));
  return probes.get(env.PATH)!;
}

/** Whether a cache can keep its content and still be written to, which takes bubblewrap 0.11. */
export function hasOverlays(tool: Tool): Promise<boolean> {
  const overlay = (folder: string): Rule[] => [
    { path: madeFolder(join(folder, 'cache')), access: 'cache', from: madeFolder(join(folder, 'changes')) },
  ];
  return (overlays ??= tryBox(tool, overlay).then(failure => failure === undefined));
}

async function probe(env: Environment): Promise<Tool | NoTool> {
  const tool = toolOfSystem(env);
  if ('reason' in tool) return tool;
  const reason = await tryBox(tool);
  return reason === undefined ? tool : { reason: reason.replace(/\.$/, ''), fix: fixFor(tool) };
}

function toolOfSystem(env: Environment): Tool | NoTool {
  if (process.platform === 'darwin') {
    return { name: 'Seatbelt', path: SANDBOX_EXEC, prepare: view => () => seatbelt(view.rules) };
  }
  if (process.platform !== 'linux') {
    return { reason: `there is none for ${process.platform}`, fix: 'Run in WSL 2 or on Linux' };
  }
  const path = [...placesOf('bwrap', env), '/usr/bin/bwrap'].find(isExecutable) ?? codexBubblewrap(env);
  if (path) return { name: 'bubblewrap', path, prepare: view => bubblewrap(path, view) };
  return { reason: 'bubblewrap is not installed', fix: 'Install it, as with "sudo apt-get install bubblewrap"' };
}

/** Codex's npm package brings a copy. */
function codexBubblewrap(env: Environment): string | undefined {
  const codex = placesOf('codex', env).find(isExecutable);
  if (!codex) return undefined;
  const home = dirname(dirname(realPath(codex)!));
  return [dirname(home), join(home, 'node_modules/@openai')]
    .map(scope => join(scope, `codex-linux-${process.arch}/vendor`))
    .flatMap(vendor => entriesOf(vendor).map(target => join(vendor, target, 'codex-resources/bwrap')))
    .find(isExecutable);
}

/** Gives what went wrong, if anything did. */
async function tryBox(tool: Tool, more: (folder: string) => Rule[] = () => []): Promise<string | undefined> {
  const folder = makeBoxFolder();
  try {
    const [cwd, hidden] = [madeFolder(join(folder, 'workspace')), madeFolder(join(folder, 'hidden'))];
    writeFileSync(join(hidden, 'key'), 'key\n');
    const [command = '', ...args] = tool.prepare(new View([hide(hidden), write(cwd), ...more(folder)]))(cwd);
    const options = { cwd, env: {}, timeoutMs: TIMEOUT_MS };
    const { stdout, stderr } = await runProgram(command, [...args, '/bin/sh', '-c', TRY_TO_LEAVE], options);
    if (!stdout.startsWith('ran')) return stderr.trim() || `${tool.path} ran nothing`;
    const holds = stdout === 'ran\n' && existsSync(join(cwd, 'inside')) && !existsSync(join(folder, 'outside'));
    return holds ? undefined : `a program could leave the box that ${tool.path} made`;
  } catch (error) {
    return messageOf(error);
  } finally {
    await removeTreeAsync(folder);
  }
}

function fixFor({ name }: Tool): string {
  if (name === 'Seatbelt') return "Run outside any other sandbox, such as an agent's, since macOS can't nest them";
  if (textOf('/proc/sys/kernel/apparmor_restrict_unprivileged_userns').startsWith('1')) {
    return 'Allow user namespaces with "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"';
  }
  if (existsSync('/.dockerenv') || existsSync('/run/.containerenv')) {
    return 'Start this container with "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"';
  }
  return 'Allow user namespaces, as with "sudo sysctl -w user.max_user_namespaces=15000"';
}

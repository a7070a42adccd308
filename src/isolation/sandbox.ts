// A box made with bubblewrap or Seatbelt. Each program gets mounts and a process table of its own, so that an agent
// and a check share a home and a temporary folder, while only the agent sees its login.
import { mkdtempSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { listenersSeenBy } from '../process/ports.ts';
import { isExecutable, placesOf } from '../process/search-path.ts';
import type { Launch } from '../common/driver.ts';
import { removeTreeAsync } from '../common/files.ts';
import type { Launcher, Program } from '../common/launcher.ts';
import type { Environment, IsolationOptions } from '../common/options.ts';
import { ancestorsOf } from '../common/paths.ts';
import { type AgentNeeds, CHECK_NEEDS, needsOf } from './agent-needs.ts';
import { environmentOf } from './agents.ts';
import type { AgentEntry, Box, BoxSpec } from './box.ts';
import { explainHidden } from './explain.ts';
import { madeFolder } from './files.ts';
import { layoutOf } from './layout.ts';
import { localServicePorts } from './local-services.ts';
import { enterNetwork, PrivateNetwork } from './network.ts';
import { movedTo } from './no-box.ts';
import type { Tool } from './probe.ts';
import { packageRules, programRules, searchPathRules } from './programs.ts';
import { foldersOfProject, worktreesOf } from './project.ts';
import { makeBoxFolder } from './box-folder.ts';
import { forBox, isCertificateVariable } from './variables.ts';
import { hide, isWithin, kindOf, read, realPath, replace, type Rule, View, write } from './view.ts';

const NEW_NETWORK = ['--unshare-user', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/', '--'];

export class Sandbox implements Box {
  launcher!: Launcher;
  readonly state: string;
  readonly #tool: Tool;
  readonly #spec: BoxSpec;
  readonly #options: IsolationOptions;
  /** The folder that takes the place of the root. */
  readonly #copy: string | undefined;
  readonly #project: string[];
  /** For each hidden folder of the project, a link that variables can name instead. */
  readonly #aliases = new Map<string, string>();

  #network: PrivateNetwork | undefined;

  static open(tool: Tool, spec: BoxSpec): Promise<Sandbox> {
    return new Sandbox(tool, spec, undefined).#start();
  }

  private constructor(tool: Tool, spec: BoxSpec, copy: string | undefined) {
    this.#tool = tool;
    this.#spec = spec;
    this.#options = typeof spec.isolation === 'object' ? spec.isolation : {};
    this.#copy = copy;
    this.#project = [...new Set(spec.project.flatMap(foldersOfProject))].sort((a, b) => a.length - b.length);
    this.state = makeBoxFolder(this.#project);
    const links = madeFolder(join(this.state, 'links'));
    for (const [index, folder] of spec.showsProject ? [] : this.#project.entries()) {
      // Such a folder is replaced in any case, and every variable would seem to name it.
      if ([spec.inheritedEnv.HOME ?? '/', this.state].some(path => isWithin(folder, path))) continue;
      symlinkSync(folder, join(links, String(index)));
      this.#aliases.set(folder, join(links, String(index)));
    }
  }

  async forAgent(launch: Launch): Promise<AgentEntry> {
    const own = mkdtempSync(join(this.state, 'agent-'));
    const needs = needsOf(launch, own, this.#tool);
    const launcher = await this.#launcher(needs, madeFolder(join(own, 'tmp')), launch);
    return { launcher, close: needs.close };
  }

  forCopy(copy: string): Promise<Box> {
    const box = new Sandbox(this.#tool, this.#spec, copy);
    box.#network = this.#network;
    return box.#start();
  }

  async privatePorts(): Promise<number[] | undefined> {
    return this.#network && [...listenersSeenBy(this.#network.pid).values()];
  }

  async close(): Promise<void> {
    if (!this.#copy) await this.#network?.close();
    await removeTreeAsync(this.state);
  }

  async #start(): Promise<this> {
    try {
      if (this.#options.network === 'private')
        this.#network ??= await PrivateNetwork.open([this.#tool.path, ...NEW_NETWORK]);
      this.launcher = await this.#launcher(CHECK_NEEDS, madeFolder(join(this.state, 'checks')));
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async #launcher(needs: AgentNeeds, tempDir: string, launch?: Launch): Promise<Launcher> {
    const env = launch ? environmentOf(launch) : this.#spec.inheritedEnv;
    const enter = this.#network ? enterNetwork(this.#network.pid, env) : [];
    const inherit = (inherited: Environment): Environment => forBox(inherited, this.#aliases, needs.usesVariable);
    const layout = await layoutOf(this.#tool, this.state, env, this.#spec.root);
    const view = this.#view(env, layout.rules, needs, tempDir);
    const start = this.#tool.prepare(view);
    const launcher: Launcher = {
      isolation: 'sandbox',
      tempDir,
      inherit: inherited => ({ ...inherit(inherited), ...layout.variables, ...needs.variables }),
      wrap(program) {
        requireProgram(view, program);
        const env = { ...program.env, PWD: program.cwd };
        return { argv: [...enter, ...start(program.cwd), ...program.argv], cwd: view.localPath(program.cwd), env };
      },
      localPath: path => view.localPath(path),
      explain: output => explainHidden(view, output, env.HOME),
    };
    if (this.#network) return this.#network.connect(launcher, env, localServicePorts(this.#spec, launch));
    return this.#copy && this.#tool.name === 'Seatbelt' ? movedTo(this.#copy, this.#spec.root, launcher) : launcher;
  }

  #view(env: Environment, layout: Rule[], needs: AgentNeeds, tempDir: string): View {
    const { root, readOnly, showsProject, stateDir } = this.#spec;
    const { read: readable = [], write: writable = [], hide: hidden = [] } = this.#options;
    const copy = this.#copy;
    // What the layout replaces stays replaced, even where the project is that very folder.
    const project = showsProject
      ? this.#project.map(read)
      : [...this.#project, ...this.#project.flatMap(worktreesOf)].map(hide);
    const closed = [...project, ...layout, ...(stateDir ? [hide(stateDir)] : [])];
    const base = new View(closed);
    const wideFolders = [...this.#project, env.HOME ?? '/', this.state];
    const isNarrow = ({ path }: Rule): boolean => !wideFolders.some(folder => isWithin(realPath(path) ?? path, folder));
    const namedByVariables = Object.entries(env).flatMap(([name, value = '']) =>
      value.startsWith('/') && !value.includes(delimiter) && isCertificateVariable(name) ? value : [],
    );
    const helpers = (needs.helpers ?? []).filter(
      path => ![...this.#aliases.keys()].some(folder => isWithin(folder, realPath(path) ?? path)),
    );
    const opened = [
      ...this.#project.flatMap(ancestorsOf).flatMap(folder => packageRules(join(folder, 'node_modules'))),
      ...searchPathRules(base, env).filter(isNarrow),
      ...[...namedByVariables, ...needs.named, ...helpers]
        .filter(path => base.hides(path) || path !== realPath(path))
        .flatMap(programRules)
        .filter(isNarrow),
    ].filter(rule => base.ruleFor(rule.path).path !== rule.path || base.ruleFor(rule.path).access === 'hide');
    const isLeftToUs = ({ path }: Rule): boolean => !hidden.some(folder => isWithin(folder, path));
    return new View([
      ...[...closed, ...opened, ...needs.rules].filter(isLeftToUs),
      read(join(this.state, 'links')),
      write(tempDir),
      copy ? (this.#tool.name === 'Seatbelt' ? write(copy) : replace(root, copy)) : readOnly ? read(root) : write(root),
      ...readable.map(read),
      ...writable.map(write),
      ...hidden.map(hide),
    ]);
  }
}

/** The tool would report a missing program with an exit code that the program itself could give. */
function requireProgram(view: View, { argv: [name = ''], cwd, env }: Program): void {
  const places = placesOf(name, env, cwd).map(path => [path, view.localPath(path)] as const);
  const found = places.filter(([path, local]) => kindOf(local) && (local !== path || !view.hides(path)));
  if (found.some(([, local]) => isExecutable(local))) return;
  throw Object.assign(new Error(name), { code: found.length > 0 ? 'EACCES' : 'ENOENT' });
}

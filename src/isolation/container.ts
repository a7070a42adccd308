// One container per workspace, which the agent, `setup` and each check enter with the engine's `exec`.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, symlinkSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, isAbsolute, join, relative } from 'node:path';
import { Child, directLauncher } from '../process/index.ts';
import { listenersIn } from '../process/ports.ts';
import { isExecutable, placesOf } from '../process/search-path.ts';
import type { Launch } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import { removeTreeAsync } from '../common/files.ts';
import type { Launcher, Program } from '../common/launcher.ts';
import type { IsolationOptions } from '../common/options.ts';
import { isSecretVariable } from '../common/secrets/index.ts';
import { type AgentNeeds, CHECK_NEEDS, needsOf } from './agent-needs.ts';
import { agentFolders, commandLineOf, environmentOf } from './agents.ts';
import type { AgentEntry, Box, BoxSpec } from './box.ts';
import { ContainerEngine, type Image } from './engine.ts';
import { madeFolder } from './files.ts';
import { localServicePorts } from './local-services.ts';
import { enterNetwork, PrivateNetwork } from './network.ts';
import { makeBoxFolder } from './box-folder.ts';
import { isWithin, kindOf, read, realPath, replace, type Rule, write } from './view.ts';

// The first process reads our pipe, so the container ends with us, even after kill -9.
const WAIT = 'echo up; while read -r line; do :; done';
const RUN = ['run', '--rm', '-i', '--security-opt=label=disable', '--entrypoint=sh'];
const STOP_MS = 1000;
/** Ending the engine's client leaves its program running. This kills each process that has the variable `$0`. */
const KILL_MARKED = 'for each in /proc/[0-9]*; do grep -qs "$0" "$each/environ" && kill -9 "${each#/proc/}"; done';

export class Container implements Box {
  launcher!: Launcher;
  readonly #name = `agenttaskflow-${randomUUID()}`;
  readonly #state = makeBoxFolder();
  readonly #engine: ContainerEngine;
  readonly #spec: BoxSpec;
  readonly #options: IsolationOptions;
  readonly #image: Image;
  #needs = CHECK_NEEDS;
  #first: Child | undefined;
  #network: PrivateNetwork | undefined;
  /** The image as `setup` left it. */
  #prepared: string | undefined;
  /** The container whose network and image this one uses. */
  #owner: Container | undefined;

  static async open(spec: BoxSpec, options: IsolationOptions): Promise<Container> {
    const engine = new ContainerEngine(options.engine, spec.inheritedEnv);
    const image = await engine.image(options);
    if (spec.isNew) await cp(image.content, spec.root, { recursive: true, force: false, verbatimSymlinks: true });
    return new Container(engine, image, spec, options).#start(spec.root);
  }

  private constructor(engine: ContainerEngine, image: Image, spec: BoxSpec, options: IsolationOptions) {
    this.#engine = engine;
    this.#image = image;
    this.#spec = spec;
    this.#options = options;
  }

  /** Mounts are fixed at the start, so only the agent in the box's spec has its own folder here. */
  async forAgent(launch: Launch): Promise<AgentEntry> {
    const env = environmentOf(launch);
    const variables = { ...this.#needs.variables };
    for (const { variable, path } of agentFolders(env, launch))
      if (variable && kindOf(path)) variables[variable] = path;
    const needs = { ...this.#needs, variables };
    return { launcher: await this.#launcher(needs, launch), close() {} };
  }

  async saveSetup(): Promise<void> {
    await this.#engine.run(
      'The container could not be saved after setup',
      'commit',
      '--pause=false',
      this.#name,
      this.#name,
    );
    this.#prepared = this.#name;
  }

  forCopy(copy: string): Promise<Box> {
    const container = new Container(this.#engine, this.#image, { ...this.#spec, agent: undefined }, this.#options);
    container.#owner = this;
    return container.#start(copy);
  }

  async privatePorts(): Promise<number[] | undefined> {
    if (this.#options.network !== 'private') return undefined;
    const { stdout } = await this.#engine.try('exec', this.#name, 'cat', '/proc/net/tcp', '/proc/net/tcp6');
    return [...listenersIn(stdout).values()];
  }

  async close(): Promise<void> {
    await this.#network?.close();
    this.#first?.endInput();
    // Rootless Podman doesn't always get round to its own `--rm`.
    if (this.#first) await this.#engine.try('rm', '--force', this.#name);
    await this.#first?.stop(STOP_MS);
    if (this.#prepared) await this.#engine.try('rmi', this.#prepared);
    this.#needs.close();
    await removeTreeAsync(this.#state);
  }

  async #start(folder: string): Promise<this> {
    try {
      if (this.#spec.agent) this.#needs = needsOf(this.#spec.agent, madeFolder(join(this.#state, 'agent')));
      await this.#run(folder);
      if (this.#isCutOff && !this.#owner) {
        const pid = await this.#engine.run('The container has ended', 'inspect', '--format={{.State.Pid}}', this.#name);
        this.#network = await PrivateNetwork.open(enterNetwork(Number(pid), this.#spec.inheritedEnv));
      }
      this.launcher = await this.#launcher(CHECK_NEEDS, undefined, folder);
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Our proxy can enter only a network that is this user's. Docker's own bridge gives private ports too. */
  get #isCutOff(): boolean {
    return (
      this.#options.network === 'private' &&
      process.platform === 'linux' &&
      (this.#engine.isPodman || process.getuid?.() === 0)
    );
  }

  async #run(folder: string): Promise<void> {
    const { argv, env, isPodman } = this.#engine;
    const { network = 'host' } = this.#options;
    const owner = this.#owner;
    const shared = owner && network === 'private' ? `container:${owner.#name}` : undefined;
    // The files that it makes must be this user's. Podman's root is that user already.
    const user = isPodman || process.platform !== 'linux' ? '0:0' : `${process.getuid?.()}:${process.getgid?.()}`;
    const args = [
      ...RUN,
      ...this.#engine.limits,
      `--name=${this.#name}`,
      `--user=${user}`,
      ...(user === '0:0' ? [] : ['-e', `HOME=${madeFolder(join(this.#state, 'home'))}`]),
      `--network=${shared ?? (this.#isCutOff ? 'none' : network === 'private' ? 'bridge' : 'host')}`,
      ...this.#mounts(folder).flatMap(({ path, access, from = path }) => [
        '-v',
        `${from}:${path}${access === 'read' ? ':ro' : ''}`,
      ]),
      (owner && owner.#prepared) ?? this.#image.id,
      '-c',
      WAIT,
    ];
    const up = Promise.withResolvers<true>();
    let said = '';
    this.#first = new Child({
      launcher: directLauncher,
      argv: [...argv, ...args],
      cwd: '/',
      env,
      keepsDaemons: true,
      onStdout: () => up.resolve(true),
      onStderr: chunk => (said += chunk.toString()),
    });
    if ((await Promise.race([up.promise, this.#first.ended])) === true) return;
    throw new ConfigError(
      `isolation: the container did not start. Its image needs "sh". The engine said:\n${said.trim()}`,
    );
  }

  #mounts(folder: string): Rule[] {
    const { root, readOnly, agent, inheritedEnv, stateDir } = this.#spec;
    const { read: readable = [], write: writable = [], hide: hidden = [] } = this.#options;
    const { workdir } = this.#image;
    const access = readOnly ? 'read' : 'write';
    // An image need not have the agent: this machine's own comes last on the PATH.
    const bin = madeFolder(join(this.#state, 'bin'));
    const names = agent && process.platform === 'linux' ? [commandLineOf(agent)[0]!, 'codex', 'claude'] : [];
    const programs = [...new Set(names)].flatMap(name => {
      const found = placesOf(name, agent ? environmentOf(agent) : inheritedEnv, root).find(isExecutable);
      if (found && !name.includes('/')) symlinkSync(realPath(found)!, join(bin, name));
      return found ? realPath(found)! : [];
    });
    const needed = [...programs, ...this.#needs.named].map(path => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
    const masks = [...hidden, ...(stateDir ? [stateDir] : [])].filter(
      path => kindOf(path) && [root, ...readable, ...writable].some(shown => isWithin(shown, path)),
    );
    const mask = (path: string, place = path): Rule =>
      replace(place, kindOf(path) === 'file' ? '/dev/null' : mkdtempSync(join(this.#state, 'empty-')));
    // A login is written through its folder's mount. With one of its own, no new file could take its place.
    const isMounted = ({ path, access, from }: Rule): boolean =>
      from === undefined && access === 'write' ? kindOf(path) === 'folder' : kindOf(from ?? path) !== undefined;
    const rules: Rule[] = [
      ...needed.filter(path => !/^\/(?:usr\/)?s?bin\/(?!codex$|claude$)/.test(path)).map(read),
      ...this.#needs.rules.filter(isMounted).map(rule => (rule.access === 'hide' ? mask(rule.path) : rule)),
      write(this.#state),
      // Drivers name the workspace by its path on this machine, so it has both.
      ...[root, workdir].map((path): Rule => ({ path, access, from: folder })),
      ...readable.map(read),
      ...writable.map(write),
      ...masks.flatMap(path =>
        [path, ...(isWithin(root, path) ? [join(workdir, relative(root, path))] : [])].map(place => mask(path, place)),
      ),
    ];
    return [...new Map(rules.map(rule => [rule.path, rule])).values()];
  }

  async #launcher(needs: AgentNeeds, launch?: Launch, folder = this.#spec.root): Promise<Launcher> {
    const { root, inheritedEnv } = this.#spec;
    const env = launch ? environmentOf(launch) : inheritedEnv;
    const { workdir, searchPath } = this.#image;
    const engine = this.#engine;
    const move = (path: string, from: string, to: string): string =>
      isWithin(from, path) ? to + path.slice(from.length) : path;
    const wrap = ({ argv: [program = '', ...args], cwd, env: variables }: Program): Program => {
      const PATH = variables.PATH === inheritedEnv.PATH ? `${searchPath}:${join(this.#state, 'bin')}` : variables.PATH;
      const inside = move(cwd, root, workdir);
      const entries = Object.entries({ ...variables, PATH, PWD: inside });
      // Any user can read a command line, so a secret goes by its name.
      const secrets = Object.fromEntries(entries.filter(([name, value]) => isSecretVariable(name, value)));
      const flags = entries.flatMap(([name, value]) => ['-e', name in secrets ? name : `${name}=${value}`]);
      const isForeign = launch && process.platform !== 'linux' && isAbsolute(program);
      const argv = [
        ...engine.argv,
        'exec',
        '-i',
        '-w',
        inside,
        ...flags,
        this.#name,
        isForeign ? basename(program) : program,
        ...args,
      ];
      return { argv, cwd: '/', env: { ...engine.env, ...secrets } };
    };
    const launcher: Launcher = {
      isolation: 'container',
      tempDir: mkdtempSync(join(this.#state, 'tmp-')),
      // The image has an environment of its own. Drivers look for their programs on the PATH.
      inherit: inherited => ({
        ...Object.fromEntries(
          Object.entries(inherited).filter(([name]) => needs.usesVariable(name) || /^(?:PATH|CI|ATF_.*)$/.test(name)),
        ),
        ...needs.variables,
      }),
      wrap,
      localPath(path) {
        const mount = needs.rules.findLast(rule => rule.from && isWithin(rule.path, path));
        return mount ? move(path, mount.path, mount.from!) : move(move(path, workdir, root), root, folder);
      },
      explain: () => undefined,
      kill: mark => engine.try('exec', this.#name, 'sh', '-c', KILL_MARKED, mark),
    };
    const network = (this.#owner ?? this).#network;
    return network ? network.connect(launcher, env, localServicePorts(this.#spec, launch)) : launcher;
  }
}

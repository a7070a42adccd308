// Docker or Podman, and the images that they hold.
import { hash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { type ProgramResult, runProgram } from '../process/index.ts';
import { isExecutable, placesOf } from '../process/search-path.ts';
import { ConfigError } from '../common/errors.ts';
import { removeTree } from '../common/files.ts';
import type { Environment, IsolationOptions } from '../common/options.ts';
import { madeFolder, textOf } from './files.ts';
import { makeBoxFolder } from './box-folder.ts';
import { kindOf } from './view.ts';

export interface Image {
  id: string;
  searchPath: string;
  workdir: string;
  /** A folder with what the image has at `workdir`, which a mount would hide. */
  content: string;
}

const SHOWN_OUTPUT = 2000;
const images = new Map<string, Promise<Image>>();

export class ContainerEngine {
  readonly argv: readonly string[];
  readonly env: Environment;
  readonly isPodman: boolean;

  constructor(option: IsolationOptions['engine'], env: Environment) {
    const [name, ...args] = option === undefined ? [] : [option].flat();
    const path = (name ? [name] : ['docker', 'podman'])
      .flatMap(each => placesOf(each, env, process.cwd()))
      .find(isExecutable);
    if (!path) {
      const missing = name ? `"${name}" was not found` : 'neither docker nor podman is on the PATH';
      throw new ConfigError(`isolation.engine: ${missing}. Install it, or give its path.`);
    }
    this.argv = [path, ...args];
    this.env = env;
    this.isPodman = basename(path).includes('podman');
  }

  /** As root, Podman asks for higher limits than a CI job may have, so its containers get ours. */
  get limits(): string[] {
    if (!this.isPodman || process.getuid?.() !== 0) return [];
    const own = (name: string): number =>
      Number(new RegExp(`^Max ${name} +\\S+ +(\\d+)`, 'm').exec(textOf('/proc/self/limits'))?.[1] ?? Infinity);
    const limits = {
      nofile: own('open files'),
      nproc: Math.min(own('processes'), Number(textOf('/proc/sys/kernel/pid_max'))),
    };
    return Object.entries(limits).flatMap(([name, limit]) =>
      limit > 0 && limit < Infinity ? `--ulimit=${name}=${limit}:${limit}` : [],
    );
  }

  try(...args: string[]): Promise<ProgramResult> {
    return runProgram(this.argv[0]!, [...this.argv.slice(1), ...args], { cwd: '/', env: this.env, keepsDaemons: true });
  }

  /** `failure` opens the message of the error. */
  async run(failure: string, ...args: string[]): Promise<string> {
    const { exitCode, stdout, stderr } = await this.try(...args);
    if (exitCode === 0) return stdout.trim();
    throw new ConfigError(
      `${failure}. ${basename(this.argv[0]!)} said:\n${(stdout + stderr).trim().slice(-SHOWN_OUTPUT)}`,
    );
  }

  /** Builds or looks up the image, once per process. */
  image(options: IsolationOptions): Promise<Image> {
    const key = JSON.stringify([this.argv, options.image, options.dockerfile, options.workdir]);
    if (!images.has(key)) images.set(key, this.#prepare(options));
    return images.get(key)!;
  }

  async #prepare({ image, dockerfile, workdir: given }: IsolationOptions): Promise<Image> {
    if (image && dockerfile) throw new ConfigError('isolation has both image and dockerfile. Keep one of them.');
    const name = image ?? (await this.#build(dockerfile!));
    const failure = `isolation.image: "${name}" is not on this machine, or the engine doesn't run. Pull or build it first`;
    const [{ Id: id, Config: config }] = JSON.parse(await this.run(failure, 'image', 'inspect', name)) as [
      { Id: string; Config?: { Env?: string[]; WorkingDir?: string } },
    ];
    const workdir = (given ?? config?.WorkingDir ?? '').replace(/\/+$/, '') || '/workspace';
    const searchPath =
      config?.Env?.find(entry => entry.startsWith('PATH='))?.slice(5) ?? '/usr/local/bin:/usr/bin:/bin';

    const folder = makeBoxFolder();
    process.once('exit', () => removeTree(folder));
    const content = madeFolder(join(folder, 'content'));
    const container = await this.run(
      `isolation: no container can be made of "${name}"`,
      'create',
      '--network=none',
      id,
      'sh',
    );
    // It fails where the image has nothing at that path.
    await this.try('cp', `${container}:${workdir}/.`, content);
    await this.try('rm', container);
    return { id, searchPath, workdir, content };
  }

  async #build(dockerfile: string): Promise<string> {
    if (kindOf(dockerfile) !== 'file')
      throw new ConfigError(`isolation.dockerfile: ${dockerfile} is not a file. Correct the path.`);
    const tag = `localhost/agenttaskflow:${hash('sha256', dockerfile).slice(0, 16)}`;
    await this.run(
      `isolation.dockerfile: ${dockerfile} could not be built`,
      'build',
      '-t',
      tag,
      '-f',
      dockerfile,
      dirname(dockerfile),
    );
    return tag;
  }
}

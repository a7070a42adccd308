// The files that an input stands for.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import picomatch from 'picomatch';
import type { TestProject } from 'vitest/node';
import { importsOf, NOT_CONTENT, TEST_FILES } from '../../src/replay/inputs.ts';
import { projectPathsIn, withImports } from '../../src/replay/named-files.ts';
import { isFile } from '../../src/common/files.ts';
import { globMatcher, inputGlobs } from '../../src/common/globs.ts';
import { ancestorsOf, pathWithin, relativePath } from '../../src/common/paths.ts';
import type { Input } from './inputs.ts';

const INSTRUCTIONS = [
  'AGENTS.md',
  'AGENTS.override.md',
  'CLAUDE.md',
  'CLAUDE.local.md',
  'GEMINI.md',
  'QWEN.md',
  '.mcp.json',
  '.claude',
  '.codex',
  '.agents',
];
const COMMIT = /^[\da-f]{7,}$/;

/** Flow files and what tests write, by their path within a repository. */
export const isOfTests: (path: string) => boolean = picomatch([...NOT_CONTENT, ...TEST_FILES], { dot: true });

export function repositoryOf(folder: string): string | undefined {
  // In a linked worktree .git is a file. An empty folder of that name is no repository.
  return ancestorsOf(folder).find(each => existsSync(join(each, '.git/HEAD')) || isFile(join(each, '.git')));
}

/** The instruction files and folders of `cwd` and the project's folders above it, with the files that they import. */
export function instructionPaths(cwd: string, root: string): string[] {
  const top = repositoryOf(cwd) ?? (pathWithin(root, cwd) === undefined ? cwd : root);
  const folders = ancestorsOf(cwd).filter(folder => pathWithin(top, folder) !== undefined);
  // In the home folder, the CLIs keep their own state under these names.
  const paths = new Set(
    folders.filter(folder => folder !== homedir()).flatMap(folder => INSTRUCTIONS.map(name => join(folder, name))),
  );
  for (const path of paths) for (const imported of importsOf(path)) paths.add(imported);
  return [...paths];
}

/** A file or folder, and what it imports if it is a module. */
export function withModules(path: string): string[] {
  return [...new Set([path, ...withImports(path)])];
}

/** A flow file with the modules that Vite has loaded for it, and those that they may import later. */
export function modulesOf(filepath: string, { vite }: TestProject): string[] {
  const modules = new Set(vite.environments.ssr!.moduleGraph.getModulesByFile(filepath.replaceAll('\\', '/')));
  const files = new Set(withModules(filepath));
  for (const { file, importedModules } of modules) {
    if (file?.includes('/node_modules/')) continue;
    if (file && !files.has(file)) for (const path of withModules(file)) files.add(path);
    for (const imported of importedModules) modules.add(imported);
  }
  return [...files].filter(isFile);
}

/** Files that have changed. */
export class Changes {
  readonly files: readonly string[];
  readonly #withFolders: Set<string>;

  constructor(files: readonly string[]) {
    this.files = files;
    this.#withFolders = new Set(files.flatMap(ancestorsOf));
  }

  /** Whether one of them is at or below one of `paths`. */
  touch(paths: readonly string[]): boolean {
    return paths.some(path => this.#withFolders.has(path));
  }
}

/** Whether the changes call for running a flow with this input again. */
export function isAffected(input: Input, changes: Changes, root: string): boolean {
  const { files } = changes;
  switch (input.kind) {
    case 'path':
      return changes.touch(withModules(input.path));
    case 'setup':
      return changes.touch([...projectPathsIn(input.commands, [input.path])].flatMap(withModules));
    case 'instructions':
      return changes.touch(instructionPaths(input.path, root));
    case 'revision': {
      const top = repositoryOf(input.path) ?? input.path;
      return (
        !COMMIT.test(input.revision) && files.some(file => pathWithin(top, file) && !isOfTests(relativePath(top, file)))
      );
    }
    case 'globs':
      return files.map(file => relativePath(input.path, file)).some(globMatcher(inputGlobs(input.globs, input.path)));
    default:
      // Vitest follows modules itself, and if any tracked file counted, every change would run every flow.
      return false;
  }
}

/** A CLI also loads the instructions of a folder below its own, when it reads a file there. */
export function isInstructionBelow(cwd: string, file: string): boolean {
  return (
    pathWithin(cwd, file)
      ?.split(/[/\\]/)
      .some(name => INSTRUCTIONS.includes(name)) ?? false
  );
}

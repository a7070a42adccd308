import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { globSync } from 'tinyglobby';
import { errorCode } from '../../common/error-data.ts';
import { installedVersion, OWN_MANIFEST } from '../manifest.ts';
import { CONFIG, FIRST_FLOW, FIRST_MODEL, PLUGIN, PLUGIN_IMPORT } from '../templates/starter.ts';
import { findPackageManager, fitWorkflow, workflowPath } from '../templates/workflow.ts';

const FIRST = 'flows/first.flow.ts';

// Vitest reads a Vite config too, and a new Vitest config would silently take its place.
const CONFIG_FILES = ['vitest', 'vite'].flatMap(tool =>
  ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map(extension => `${tool}.config.${extension}`),
);

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('add the plugin to this project and, if it has no flow, a first one; overwrites nothing')
    .option('--github', 'also add a GitHub Actions workflow')
    .action(init);
}

function init({ github }: { github?: true }): void {
  const config = CONFIG_FILES.find(name => existsSync(name));
  const ownText = config && readFileSync(config, 'utf8');
  const hasPlugin = ownText?.includes('agenttaskflow/plugin');
  const hasFlows = globSync('**/*.flow.{ts,mts,js,mjs}', { ignore: ['**/node_modules/**', FIRST] }).length > 0;
  // Flows of the user's have no script for the scripted cell to play.
  const withCells = (text: string): string =>
    hasFlows ? text.replace(/^ *scripted:.*\n/m, '').replace(/\/\/ (?=codex:|claude:)/g, '') : text;
  if (!config) create(isModuleProject() ? 'vitest.config.ts' : 'vitest.config.mts', withCells(CONFIG));
  if (!hasFlows) {
    create(FIRST, FIRST_FLOW);
    create('flows/first.model.ts', FIRST_MODEL);
  }
  if (github) addWorkflow(hasPlugin ? ownText! : withCells(CONFIG));

  if (config && !hasPlugin) console.log(`\nAdd the plugin to ${config}:\n\n  ${PLUGIN_IMPORT}\n\n${withCells(PLUGIN)}`);
  const { name } = findPackageManager();
  // The registry doesn't have this package, and could give someone else's under its name.
  const sources = { agenttaskflow: `path/to/agenttaskflow-${OWN_MANIFEST.version}.tgz`, vitest: 'vitest' };
  const missing = Object.entries(sources).flatMap(([dependency, source]) =>
    installedVersion(dependency) ? [] : source,
  );
  const install = missing.length > 0 ? `  ${name} ${name === 'npm' ? 'install' : 'add'} -D ${missing.join(' ')}\n` : '';
  const run = `${name === 'yarn' ? name : 'npx'} vitest run --project flows`;
  console.log(`\nThen run the ${hasFlows ? 'flows' : 'first flow'}:\n\n${install}  ${run}`);
}

function addWorkflow(config: string): void {
  create(workflowPath(), fitWorkflow(config));
  console.log(
    '\nKeep every cell of the Vitest config in the workflow\'s "cell" line. Commit the package\'s tarball, if you installed one.\n' +
      "For Codex and Claude Code, set the repository's secrets OPENAI_API_KEY and ANTHROPIC_API_KEY.",
  );
}

function create(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, text, { flag: 'wx' });
    console.log(`created  ${path}`);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    console.log(`kept     ${path}, which exists already`);
  }
}

/** Elsewhere Vite would load a `.ts` config as CommonJS. */
function isModuleProject(): boolean {
  return existsSync('package.json') && /"type"\s*:\s*"module"/.test(readFileSync('package.json', 'utf8'));
}

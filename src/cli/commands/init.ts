import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { errorCode } from '../../shared/error-data.ts';
import { installedVersion } from '../manifest.ts';
import workflow from '../templates/flows.yml';
import { CONFIG, FIRST_FLOW, FIRST_MODEL, PLUGIN, PLUGIN_IMPORT } from '../templates/starter.ts';

// Vitest reads a Vite config too, and a new Vitest config would silently take its place.
const CONFIG_FILES = ['vitest', 'vite'].flatMap(tool =>
  ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map(extension => `${tool}.config.${extension}`),
);

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('add the plugin, a first flow and its scripted model to this project; overwrites nothing')
    .option('--github', 'also add a GitHub Actions workflow')
    .action(init);
}

function init({ github }: { github?: true }): void {
  const config = CONFIG_FILES.find(name => existsSync(name));
  const configText = config ? readFileSync(config, 'utf8') : CONFIG;
  const hasPlugin = configText.includes('agenttaskflow/plugin');
  if (!config) create(isModuleProject() ? 'vitest.config.ts' : 'vitest.config.mts', CONFIG);
  create('flows/first.flow.ts', FIRST_FLOW);
  create('flows/first.model.ts', FIRST_MODEL);
  if (github) addWorkflow(configText === CONFIG || !hasPlugin);

  if (!hasPlugin) {
    console.log(`\nAdd the plugin to ${config}:\n\n  ${PLUGIN_IMPORT}\n\n${PLUGIN}`);
  }
  const missing = ['agenttaskflow', 'vitest'].filter(name => !installedVersion(name));
  const install = missing.length > 0 ? `  npm install -D ${missing.join(' ')}\n` : '';
  console.log(`\nThen run the first flow:\n\n${install}  npx vitest run --project flows`);
}

function addWorkflow(hasStarterCells: boolean): void {
  create(
    '.github/workflows/flows.yml',
    hasStarterCells ? workflow.replace(/cell: \[.*\]/, 'cell: [scripted]') : workflow,
  );
  console.log(
    '\nThe "cell" line of the workflow must list every cell of the Vitest config.\n' +
      "For the cells codex and claude, set the repository's secrets OPENAI_API_KEY and ANTHROPIC_API_KEY.",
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

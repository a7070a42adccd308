import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { orUndefined } from '../error-data.ts';
import { statsOf } from '../files.ts';
import { secretsOf } from './variables.ts';

const ENV_FILE = /^\.env(?:\.|$)|\.env$/;
const EXAMPLE = /example|sample|template|\.dist\b|\.tpl\b/i;
const NOT_SOURCE = /^(?:\.|node_modules$|dist$|target$|venv$)/;
/** Enough for the packages of a monorepo, while a script that runs in the home folder stays quick. */
const MAX_FOLDERS = 400;
const MAX_BYTES = 1024 ** 2;
const REMEMBER_MS = 2000;

let last: { root: string; until: number; secrets: string[] } | undefined;

/** The secret-looking values in the `.env` files in and below `root`, examples aside. */
export function dotenvSecrets(root: string): string[] {
  if (last?.root !== root || performance.now() > last.until) {
    const secrets = envFiles(root).flatMap(file => secretsOf(variablesIn(file)));
    last = { root, secrets, until: performance.now() + REMEMBER_MS };
  }
  return last.secrets;
}

function envFiles(root: string): string[] {
  const files: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) {
        if (ENV_FILE.test(entry.name) && !EXAMPLE.test(entry.name)) files.push(path);
      } else if (!NOT_SOURCE.test(entry.name) && folders.length < MAX_FOLDERS) folders.push(path);
    }
  }
  return files;
}

function variablesIn(file: string): Record<string, string | undefined> {
  const stats = statsOf(file);
  // A password manager may put a pipe there, and reading that would wait for its user.
  if (!stats?.isFile() || stats.size > MAX_BYTES) return {};
  return orUndefined(() => parseEnv(new TextDecoder().decode(readFileSync(file)))) ?? {};
}

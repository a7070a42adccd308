#!/usr/bin/env node
// Static imports load before the version check and the compile cache, so they are kept few and plain.
import nodeModule from 'node:module';
import { privateCacheDir } from '../loader/cache-dir.ts';

const COMMANDS = new Set(['init', 'mine', 'doctor', 'runs', 'clean', 'baseline', 'report', 'help']);

if (typeof nodeModule.registerHooks !== 'function') {
  console.error(`atf needs Node 22.15 or later, but ${process.execPath} is ${process.versions.node}. Upgrade Node.`);
  process.exit(1);
}

const cacheDir = privateCacheDir();
if (cacheDir) nodeModule.enableCompileCache(cacheDir);

const [first = '--help', ...rest] = process.argv.slice(2);
if (first.startsWith('-') || COMMANDS.has(first)) {
  const { runCommand } = await import('./program.ts');
  await runCommand([first, ...rest]);
} else {
  const { runFile } = await import('./run-file.ts');
  await runFile(first, rest);
}

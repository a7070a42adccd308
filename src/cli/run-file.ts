import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { AgentTaskFlowError } from '../common/errors.ts';
import { makeStdoutBlocking } from '../console/stdout.ts';
import { CompileError } from '../loader/compile.ts';
import { registerLoader } from '../loader/index.ts';
import { plainText } from '../common/text/plain.ts';

interface FlowModule {
  main?: unknown;
  /** What a CommonJS file exports. */
  default?: { main?: unknown } | null;
}

/** Runs a file as `node` would, and then its `main`, if it exports one. */
export async function runFile(file: string, args: string[]): Promise<void> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    fail(`atf: there is no file ${path}, and no command "${file}". See atf --help.`);
  }
  process.argv.splice(1, Infinity, path, ...args);
  makeStdoutBlocking();
  registerLoader();
  try {
    const flow = (await import(pathToFileURL(path).href)) as FlowModule;
    const main = flow.main ?? flow.default?.main;
    if (typeof main === 'function') await main(args);
  } catch (error) {
    // Node would head these with a line of our own code.
    if (error instanceof CompileError) fail(String(error.stack));
    if (!isOurs(error) || process.listenerCount('uncaughtException') > 0) throw error;
    const logs = error.runDir && !error.message.includes(error.runDir) ? `\nLogs: ${error.runDir}` : '';
    fail(`${error.stack}${error.cause instanceof Error ? `\nCaused by ${error.cause.stack}` : ''}${logs}`);
  }
}

/** `instanceof` won't do: the flow may use its project's copy of the package. */
function isOurs(error: unknown): error is AgentTaskFlowError {
  return error instanceof Error && Object.getPrototypeOf(error.constructor).name === 'AgentTaskFlowError';
}

function fail(message: string): never {
  console.error(plainText(message));
  process.exit(1);
}

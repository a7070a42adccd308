import { dirname } from 'node:path';
import { entryPath } from '../common/entries.ts';
import { ConfigError } from '../common/errors.ts';
import type { Runtime } from './runtime.ts';
import { scriptRuntime } from './script-runtime.ts';

let active = scriptRuntime;

/** Every installed copy of this package sees this global. It names the copy that has taken over the thread. */
const IN_CHARGE = Symbol.for('agenttaskflow.inCharge');

/** Only the functions that users call ask for it, since users can't pass it. They pass it on to everything else. */
export function activeRuntime(): Runtime {
  const other = active === scriptRuntime && (Reflect.get(globalThis, IN_CHARGE) as (() => string) | undefined);
  if (other) {
    throw new ConfigError(
      `This file imports agenttaskflow from ${packageFolder()}, but Vitest runs the copy in ${other()}, which would ` +
        'not see its flows. Install it once, in the root of the repository.',
    );
  }
  return active;
}

export function setRuntime(runtime: Runtime): void {
  active = runtime;
  Reflect.set(globalThis, IN_CHARGE, packageFolder);
}

function packageFolder(): string {
  return dirname(dirname(entryPath('runner')));
}

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { orUndefined } from '../common/error-data.ts';

interface Manifest {
  version: string;
  devDependencies: Record<string, string>;
}

export const OWN_MANIFEST = createRequire(import.meta.url)('agenttaskflow/package.json') as Manifest;

/** The version of a package as the project in the current folder would load it. */
export function installedVersion(name: string): string | undefined {
  const require = createRequire(join(process.cwd(), 'package.json'));
  return orUndefined(() => (require(`${name}/package.json`) as Manifest).version);
}

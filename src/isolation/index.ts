import { ConfigError } from '../shared/errors.ts';
import type { Box, BoxSpec } from './box.ts';
import { noBox } from './no-box.ts';
import { findTool } from './probe.ts';
import { Sandbox } from './sandbox.ts';
import { kindOf } from './view.ts';

export type { Box, BoxSpec };
export { findTool } from './probe.ts';

/** Where no box can start, programs run directly, and `launcher.isolation` says so. */
export async function openBox(spec: BoxSpec): Promise<Box> {
  if (spec.isolation === false) return noBox(spec.root);
  const options = typeof spec.isolation === 'object' ? spec.isolation : {};
  for (const key of ['read', 'write'] as const) {
    const missing = options[key]?.find(path => !kindOf(path));
    if (missing) throw new ConfigError(`isolation.${key}: ${missing} does not exist. Make it, or correct the path.`);
  }
  const tool = await findTool(spec.inheritedEnv);
  return 'reason' in tool ? noBox(spec.root) : Sandbox.open(tool, spec);
}

import { ConfigError } from '../common/errors.ts';
import { usesContainer } from '../common/launcher.ts';
import type { Isolation } from '../common/options.ts';
import type { Box, BoxSpec } from './box.ts';
import { noBox } from './no-box.ts';
import { findTool, type NoTool, type Tool } from './probe.ts';
import { Sandbox } from './sandbox.ts';
import { kindOf } from './view.ts';

export type { Box, BoxSpec };
export { findTool } from './probe.ts';

/** Where no box can start, programs run directly, and `launcher.isolation` says so. */
export async function openBox(spec: BoxSpec): Promise<Box> {
  const { isolation = true } = spec;
  if (isolation === false) return noBox(spec.root);
  const tool = usesContainer(isolation) ? undefined : await findTool(spec.inheritedEnv);
  checkOptions(isolation, tool);
  if (!tool) return (await import('./container.ts')).Container.open(spec, isolation as Exclude<Isolation, boolean>);
  return 'reason' in tool ? noBox(spec.root) : Sandbox.open(tool, spec);
}

/** `tool` is absent for a container. */
export function checkOptions(isolation: Isolation, tool: Tool | NoTool | undefined): void {
  if (typeof isolation === 'boolean') return;
  for (const key of ['read', 'write'] as const) {
    const missing = isolation[key]?.find(path => !kindOf(path));
    if (missing) throw new ConfigError(`isolation.${key}: ${missing} does not exist. Make it, or correct the path.`);
  }
  if (!tool) return;
  const stray = (['workdir', 'engine'] as const).find(key => isolation[key] !== undefined);
  if (stray)
    throw new ConfigError(`isolation.${stray} is for a container. Add isolation.image or isolation.dockerfile.`);
  if (isolation.network === 'private' && ('reason' in tool || tool.name === 'Seatbelt')) {
    const why =
      'reason' in tool
        ? `no sandbox can start here: ${tool.reason}. ${tool.fix}`
        : 'macOS has none. Add isolation.image';
    throw new ConfigError(`isolation.network asks for a private network, and ${why}.`);
  }
}

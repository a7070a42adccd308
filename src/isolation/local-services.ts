import { join } from 'node:path';
import { isFixedPort } from '../process/ports.ts';
import type { Launch } from '../common/driver.ts';
import type { Environment } from '../common/options.ts';
import { environmentOf, serviceSettingsOf } from './agents.ts';
import type { BoxSpec } from './box.ts';
import { textOf } from './files.ts';
import { serviceVariables } from './variables.ts';

const REGISTRY = /registry|index_url|^GOPROXY$/i;

/**
 * The ports of this machine that programs in a private network need: package registries, and an agent's model, its MCP
 * servers and the servers that the flow names in `env`. A fixed port there may be one that the agent is to listen on.
 */
export function localServicePorts({ root, inheritedEnv }: BoxSpec, launch?: Launch): number[] {
  const env = launch ? environmentOf(launch) : inheritedEnv;
  const npmrc = [root, env.HOME ?? '/'].map(folder => textOf(join(folder, '.npmrc')));
  const ports = portsIn([...npmrc, ...valuesOf(env, name => REGISTRY.test(name))]);
  if (!launch) return ports;
  const services = serviceSettingsOf(launch);
  const isService = serviceVariables(launch, services);
  return [
    ...ports,
    ...portsIn([services, ...valuesOf(env, name => isService(name) && !/_proxy$/i.test(name))]),
    ...portsIn(valuesOf(launch.env, name => !/_proxy$/i.test(name))).filter(port => !isFixedPort(port)),
  ];
}

function valuesOf(env: Environment, test: (name: string) => boolean): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value && test(name) ? value : []));
}

function portsIn(texts: readonly string[]): number[] {
  return Array.from(texts.join('\n').matchAll(/\/\/(?:localhost|127\.0\.0\.1):(\d+)/g), ([, port]) => Number(port));
}

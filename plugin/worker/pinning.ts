// A flow that names a provider or a command runs only in the cells of that provider.
import { ConfigError } from '../../src/common/errors.ts';
import { namedProvider, providerOf, type Settings, toSettings } from '../../src/options/settings.ts';
import type { FlowDefinition, Runtime } from '../../src/flow/runtime.ts';
import type { CellSetup } from '../protocol.ts';
import { thread } from './thread.ts';

export function runsIn({ options }: FlowDefinition, cell: CellSetup): boolean {
  const pinned = namedProvider(options);
  const provider = providerOf(cell.defaults);
  return pinned === undefined || !thread().suite.hasMatrix || provider === pinned || provider === 'scripted';
}

/** Why this cell skips the flow, if it does. Throws when every cell would. */
export function reasonToSkip(flow: FlowDefinition, cell: CellSetup): string | undefined {
  if (runsIn(flow, cell)) return undefined;
  const { cells } = thread().suite;
  const pinned = `pinned to the provider "${namedProvider(flow.options)}"`;
  if (cells.some(other => runsIn(flow, other))) return pinned;
  const names = cells.map(({ name }) => name).join(', ');
  const remedy =
    typeof flow.options.command === 'object' ? 'Its first argument is a command: a title goes in { name }. ' : '';
  throw new ConfigError(
    `This flow is ${pinned}, which no cell has (${names}). ${remedy}Add such a cell, or unpin the flow.`,
  );
}

export function settingsIn({ options }: FlowDefinition, { defaults }: Runtime): Settings {
  return toSettings(defaults.provider === 'scripted' ? { ...options, provider: 'scripted' } : options, defaults);
}

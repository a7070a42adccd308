import type { Driver } from '../common/driver.ts';
import type { Provider } from '../common/options.ts';

const DRIVERS: Record<Provider, () => Promise<{ driver: Driver }>> = {
  codex: () => import('./codex/index.ts'),
  claude: () => import('./claude/index.ts'),
  acp: () => import('./acp/index.ts'),
  model: () => import('./model/index.ts'),
  scripted: () => import('./scripted/index.ts'),
};

/** Loads a driver on first use, so that a run pays only for the providers that it names. */
export async function loadDriver(provider: Provider): Promise<Driver> {
  return (await DRIVERS[provider]()).driver;
}

import type { Plugin } from 'vitest/config';
import { type FlowsOptions, readPluginOptions } from './options.ts';
import { addProjects, selectCells } from './projects.ts';
import { attach, PLUGIN_NAME } from './bridge.ts';
import { startThreadEarly } from './pool/start-thread.ts';
import { legacyCliOptions } from './vitest-internals/config.ts';
import { namesFlows } from './vitest-internals/selection.ts';
import { refuseOldVitest } from './vitest-version.ts';

export type { FlowMatchers } from './matchers.ts';
export type { FlowsOptions } from './options.ts';

/** Adds the project `flows`, which runs `*.flow.ts` files as tests when `--project` or a file filter names them. */
export function flows(options: FlowsOptions = {}): Plugin[] {
  const plan = readPluginOptions(options);
  return [
    {
      // Vitest 5 lets projects share one Vite server only if there is a list of them this early.
      name: `${PLUGIN_NAME}:expect-projects`,
      enforce: 'pre',
      config: {
        order: 'pre',
        handler(config) {
          refuseOldVitest();
          (config.test ??= {}).projects ??= [];
        },
      },
    },
    {
      name: PLUGIN_NAME,
      config: {
        order: 'post',
        handler(config) {
          addProjects(config, plan);
          if (namesFlows((config.test as { project?: string[] }).project)) startThreadEarly();
        },
      },
      configResolved(config) {
        const cli = legacyCliOptions(config);
        if (cli?.project) cli.project = selectCells(cli.project, plan);
        if (namesFlows(cli?.project)) startThreadEarly();
      },
      configureVitest: ({ vitest }) => attach(vitest, plan),
    },
  ];
}

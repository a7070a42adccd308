import { chmodSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'rolldown';
import license from 'rollup-plugin-license';
import { globSync } from 'tinyglobby';
import manifest from './package.json' with { type: 'json' };

const publicEntries = {
  index: 'src/index.ts',
  plugin: 'plugin/index.ts',
  reporter: 'reporter/index.ts',
  testing: 'src/testing/index.ts',
  scenes: 'src/scenes/index.ts',
  register: 'src/cli/register.ts',
  atf: 'src/cli/atf.ts',
};

// The program inside report.html.
const page = 'reporter/page/page.entry.ts';

// Threads and helper processes start from a file of their own, which `#entries/<name>` resolves to.
const privateEntries = globSync('{src,plugin,reporter}/**/*.entry.ts', { ignore: page }).map(file => [
  basename(file, '.ts'),
  file,
]);

// Any other library is bundled, which keeps installs small and start-up quick.
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

// Node takes longer to open a module than to read its code, so what loads together is one file. Each of these takes
// the modules that it names, and those of their imports that no earlier one has.
const chunks = {
  errors: /src.(?:common.error-data|host.client)\.ts/,
  files: /src.store.(?:files|batch|heartbeat)\.ts/,
  common: /src.(?:options.|answers.|common.(?!globs)|process.direct|store.folders|drivers.index|host.remote-driver)/,
  flow: /src.flow.(?:flow|agent)\.ts/,
  trial: /src.results.(?:verdict|report.(?:fit|failure|samples))\.ts/,
  host: /src.(?:host.(?:host|server)|store.inventory)\.ts/,
  process: /src.process.index\.ts/,
  isolation: /src.isolation.run-boxes\.ts/,
};
const groups = Object.entries(chunks).map(([name, test], index) => ({ name, test, priority: 100 - index }));

await build({
  input: { ...publicEntries, ...Object.fromEntries(privateEntries) },
  platform: 'node',
  external: id => installed.some(name => id === name || id.startsWith(`${name}/`)),
  moduleTypes: { '.yml': 'text' },
  plugins: [
    license({ thirdParty: { output: 'dist/THIRD-PARTY-LICENSES.txt' } }),
    { name: 'executable', writeBundle: () => chmodSync(manifest.bin.atf, 0o755) },
  ],
  output: { dir: 'dist', cleanDir: true, chunkFileNames: 'chunks/[name]-[hash].js', codeSplitting: { groups } },
});

await build({
  input: page,
  platform: 'browser',
  moduleTypes: { '.css': 'text' },
  output: { dir: 'dist', format: 'iife', minify: true },
});

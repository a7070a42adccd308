// How `group.each` with checkpoints grows from 1,000 to 10,000 items. Each size runs in a process of its own.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { oneRun } from './harness/lab.ts';
import { figuresOf } from './harness/measure.ts';
import { count, duration, growthLine, megabytes } from './harness/table.ts';

const SIZES = [1000, 10_000];
/** Ten times the items may cost this many times as much. Quadratic growth would be near 100. */
const MAX_GROWTH = 15;

const SCENE = `
import { createRunner, group, node, role, scene } from 'agenttaskflow/scenes';

const [workload, size] = process.argv.slice(2);
const checkpoint = { version: 1 };
const agent = role('agent', { provider: 'scripted', script: './model.mjs', isolate: true, display: false });
const item = workload === 'role'
  ? node('item', { deps: { agent }, run: ({ deps, input }) => deps.agent.run(input) })
  : node('item', { run: ({ input }) => input + ' is ported.' });

let crash = true;
let heap;
const root = scene('root', {
  checkpoint,
  members: { all: group.each('all', item, { checkpoint }) },
  async run({ input, call }) {
    const reports = await call.all(input);
    if (!crash) return reports.filter((report, index) => report === input[index] + ' is ported.').length;
    gc();
    heap = process.memoryUsage().heapUsed;
    throw new Error('Stopped, so that there is something to resume');
  },
});

const runner = createRunner(root, { resources: [agent], stateDir: '.agenttaskflow/scenes' });
const files = Array.from({ length: Number(size) }, (_, index) => 'src/module-' + index + '.js');
gc();
const heapBefore = process.memoryUsage().heapUsed;
const start = performance.now();
await runner.run(files, { runId: 'run' }).catch(error => heap ?? Promise.reject(error));
const ran = performance.now();
crash = false;
const { output } = await runner.resume('run');
if (output !== files.length) throw new Error('The resumed run lost items');
console.log(JSON.stringify({ run: ran - start, resume: performance.now() - ran, heap: heap - heapBefore }));
`;

const FIGURES = { run: duration, resume: duration, heap: megabytes, disk: megabytes };

export const rows = {
  'scenes-nodes': lab => growth(lab, 'node', 'plain nodes'),
  'scenes-roles': lab => growth(lab, 'role', 'turns of an isolated role'),
};

async function growth(lab, workload, title) {
  const [usual, large] = [await measure(lab, workload, SIZES[0]), await measure(lab, workload, SIZES[1])];
  return Object.entries(FIGURES).map(([name, format]) =>
    growthLine({
      workload: `\`group.each\` over ${SIZES.map(count).join(' → ')} ${title}: ${name}`,
      usual: usual[name],
      large: large[name],
      limit: MAX_GROWTH,
      format,
    }),
  );
}

async function measure(lab, workload, size) {
  const project = lab.project(`scene of ${size} ${workload}s`, {
    'scene.mjs': SCENE,
    'model.mjs': "export default ({ text }) => text + ' is ported.';",
  });
  const figures = await figuresOf(oneRun(lab), project, ['--expose-gc', 'scene.mjs', workload, String(size)]);
  return { ...figures, disk: bytesIn(join(project.dir, '.agenttaskflow/scenes')) };
}

function bytesIn(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter(entry => entry.isFile());
  return files.reduce((sum, file) => sum + statSync(join(file.parentPath, file.name)).size, 0);
}

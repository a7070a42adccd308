import { dirname, join } from 'node:path';

const STAND_IN = join(import.meta.dirname, '../conformance/stand-in/agent.mjs');

export function promptOf(plan, index) {
  return `fault:${plan.steps[index].fault} flow ${plan.id} step ${index}.`;
}

export function optionsOf({ id, cli, provider }, dir) {
  const agent =
    cli === 'real'
      ? { script: join(import.meta.dirname, 'model.ts'), approvals: 'auto' }
      : { command: [process.execPath, STAND_IN, provider] };
  // Every other flow runs in a box.
  const isolation = id % 2 === 1 && { read: [dirname(STAND_IN)] };
  return { ...agent, isolation, provider, cwd: dir, runId: 'chaos', display: false };
}

import { tmpdir } from 'node:os';
import { ContainerEngine } from '../isolation/engine.ts';
import { findTool, openBox } from '../isolation/index.ts';
import { messageOf } from '../common/error-data.ts';
import type { Finding } from './table.ts';

/** What `atf doctor` says of boxes and containers. */
export async function checkIsolation(): Promise<Finding[]> {
  const [box, containers] = await Promise.all([checkBox(), checkEngine()]);
  return [...box, containers];
}

async function checkBox(): Promise<Finding[]> {
  const tool = await findTool(process.env);
  if ('reason' in tool) {
    const until =
      "Until then, a live agent that may edit needs isolation: false, and a CLI's own sandbox may not start either";
    return [['!', 'isolation', `no box can start: ${tool.reason}. ${tool.fix}. ${until}`]];
  }
  const holds: Finding = ['✓', 'isolation', `${tool.name} (${tool.path}) started a box that could not be left`];
  if (tool.name === 'Seatbelt') return [holds];
  try {
    const spec = { root: tmpdir(), readOnly: true, project: [], inheritedEnv: process.env };
    await (await openBox({ ...spec, isolation: { network: 'private' } })).close();
    return [holds, ['✓', 'private network', 'a box can have ports of its own']];
  } catch (error) {
    return [holds, ['!', 'private network', messageOf(error).trim()]];
  }
}

async function checkEngine(): Promise<Finding> {
  try {
    const engine = new ContainerEngine(undefined, process.env);
    return ['✓', 'containers', await engine.run('It gave no version', '--version')];
  } catch {
    return [
      '!',
      'containers',
      'neither Docker nor Podman works. Only isolation.image and isolation.dockerfile need one',
    ];
  }
}

import { comparableVariables, identityKey } from '../options/identity.ts';
import { isScripted } from '../options/settings.ts';
import type { Launch } from '../common/driver.ts';
import { removeTree } from '../common/files.ts';
import type { Launcher } from '../common/launcher.ts';
import type { BoxSpec } from './box.ts';
import type { Tool } from './probe.ts';
import { Sandbox } from './sandbox.ts';

const launchers = new Map<string, Promise<Launcher>>();

/** The box of read-only agents that share a Codex server. Like that server, it outlives each run. */
export function sharedLauncher(tool: Tool, spec: BoxSpec, launch: Launch): Promise<Launcher> {
  const key = JSON.stringify([
    identityKey('process', launch),
    { ...spec, inheritedEnv: comparableVariables(launch.inheritedEnv) },
    isScripted(launch),
  ]);
  const open = async (): Promise<Launcher> => {
    const box = await Sandbox.open(tool, spec);
    const { launcher, close } = await box.forAgent(launch);
    process.once('exit', () => {
      close();
      removeTree(box.state);
    });
    return launcher;
  };
  if (!launchers.has(key)) launchers.set(key, open());
  return launchers.get(key)!;
}

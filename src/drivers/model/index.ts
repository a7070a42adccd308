import type { Driver, Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import { History } from './history.ts';
import { loadAi, loadModel } from './load.ts';
import { ModelSession } from './session.ts';

/** A plain language model, through the `ai` package. It has no process, no shell and no files. */
export const driver: Driver = {
  capabilities: { usage: true, cost: false, evidence: true, skillsAndHooks: true, nativeTools: true },

  async open(launch, host) {
    refuseUnsupported(launch);
    const ai = await loadAi();
    const model =
      launch.script === undefined
        ? await loadModel(launch.model, host)
        : await (await import('./scripted.ts')).scriptedModel(launch.script, host);
    return new ModelSession(ai, model, new History(launch), launch, host);
  },
};

function refuseUnsupported({ command, extraArgs, env, nativeSchema, instructionFiles, script }: Launch): void {
  const refuse = (option: string, reason: string): never => {
    throw new ConfigError(`provider: 'model' can't honour the option ${option}: ${reason}`);
  };
  if (command) refuse('command', 'it starts no process. Remove the option.');
  if (extraArgs.length > 0) refuse('extraArgs', 'it starts no process. Remove the option.');
  // It could not change the key or the URL of a model object. A script has neither.
  if (Object.keys(env).length > 0 && !script)
    refuse('env', 'it starts no process. Give keys and URLs to the model object.');
  if (nativeSchema) refuse('nativeSchema', 'the prompt states the format. Remove the option.');
  if (instructionFiles === 'project') refuse("instructionFiles: 'project'", 'it reads no files. Remove the option.');
}

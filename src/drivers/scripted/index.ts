import type { Driver } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import { loadScript } from '../scripted-model/script.ts';
import { ScriptedSession } from './session.ts';
import { Transcript } from './transcript.ts';

/** An agent with no CLI. It ignores the options that name one, so that it can stand in for any provider. */
export const driver: Driver = {
  capabilities: { usage: true, cost: false, evidence: true, skillsAndHooks: true, nativeTools: false },

  async open(launch, host) {
    if (launch.script === undefined) {
      throw new ConfigError(
        "provider: 'scripted' needs the option script: the path of a module whose default export plays the model.",
      );
    }
    return new ScriptedSession(await loadScript(launch.script, host), new Transcript(launch), launch, host);
  },
};

import { setTimeout as sleep } from 'node:timers/promises';
import type { Driver } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import { refuseManagedArgs } from './command.ts';
import { ownServer, sharedServer } from './servers.ts';
import { CodexSession } from './session.ts';

/** Starts on the user's home are this far apart, so that they seldom meet at its database. */
const STAGGER_MS = 10;
let nextStart = 0;

export const driver: Driver = {
  capabilities: { usage: true, cost: false, evidence: true, skillsAndHooks: true, nativeTools: false },

  async open(options, host) {
    refuseManagedArgs(options.extraArgs);
    if (typeof options.model === 'object') {
      throw new ConfigError("For Codex, model is a model's name. A model object needs provider: 'model'.");
    }
    // A saved conversation stays locked for as long as its server has it loaded.
    const launch = { ...options, share: options.share && !options.persist && options.sessionId === undefined };
    if (launch.script) return (await import('./scripted.ts')).openScripted(launch.script, launch, host);
    if (launch.share) return new CodexSession(launch, host, client => sharedServer(launch, client));

    const wait = nextStart - performance.now();
    nextStart = Math.max(nextStart, performance.now()) + STAGGER_MS;
    if (wait > 0) await sleep(wait);
    return new CodexSession(launch, host, client => ownServer(launch, client));
  },
};

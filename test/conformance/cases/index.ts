import { join } from 'node:path';
import { actionCases } from './actions.ts';
import { conversationCases } from './conversation.ts';
import { faultCases } from './faults.ts';

/**
 * A case is `{ title, needs?, endsInOutage?, options?(place), steps(step, place), after?(place) }`. It awaits every
 * step, so it runs the same through each API. `after` runs once the agent is closed.
 */
export const CASES = [...conversationCases, ...actionCases, ...faultCases];

/** The options of a case's flow. It also makes `place.events` collect the flow's events. */
export function optionsFor(subject, conformanceCase, place) {
  const folder = join(import.meta.dirname, '..');
  const agent =
    conformanceCase.needs === 'standIn'
      ? {
          provider: subject.options.provider,
          command: [process.execPath, join(folder, 'stand-in/agent.mjs'), subject.standIn],
        }
      : { script: join(folder, 'model.mjs'), ...subject.options };
  const own = conformanceCase.options?.(place);
  place.events = [];
  return {
    name: conformanceCase.title,
    cwd: place.cwd,
    display: false,
    timeoutMs: 60_000,
    onEvent: event => place.events.push(event),
    ...agent,
    ...own,
    env: { STAND_IN_JOURNAL: place.journalFile, ...agent.env, ...own?.env },
  };
}

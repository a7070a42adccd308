// An ACP agent on the SDK, for what codex-acp never does. Its argument sets what it offers, as JSON.
// A prompt is a JSON list of actions. The answer says what the agent was told, unless an action ends the turn.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';

const offers = JSON.parse(process.argv[2]);
const told = { replies: [] };
let sessions = 0;

function open({ cwd, systemPrompt }) {
  if (offers.needsLogin) throw RequestError.authRequired();
  Object.assign(told, { cwd, systemPrompt });
  const availableModes = offers.modes?.map(id => ({ id, name: id }));
  return { modes: availableModes && { currentModeId: offers.modes[0], availableModes } };
}

const say = text => ({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });

agent()
  .onRequest('initialize', () => ({
    protocolVersion: offers.version ?? 1,
    agentCapabilities: offers.capabilities,
    agentInfo: offers.name && { name: offers.name, version: '1' },
  }))
  .onRequest('session/new', ({ params }) => ({ sessionId: `session-${++sessions}`, ...open(params) }))
  .onRequest('session/load', async ({ params, client }) => {
    await client.notify('session/update', { sessionId: params.sessionId, update: say('An old answer') });
    return open(params);
  })
  .onRequest('session/set_mode', ({ params }) => void (told.mode = params.modeId))
  .onNotification('session/cancel', () => {})
  .onRequest('session/prompt', async ({ params: { sessionId, prompt }, client }) => {
    const send = update => client.notify('session/update', { sessionId, update });
    told.preface = prompt.at(-2)?.text;
    for (const action of JSON.parse(prompt.at(-1).text)) {
      if (action.say) await send(say(action.say));
      if (action.update) await send(action.update);
      if (action.write) writeFileSync(join(told.cwd, action.write), 'edited');
      if (action.ask) {
        told.replies.push(await client.request(action.ask, { sessionId, ...action.params }).catch(error => error.code));
      }
      if (action.end) return action.end;
    }
    await send(say(JSON.stringify(told)));
    return { stopReason: 'end_turn' };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

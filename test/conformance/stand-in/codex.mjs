import { send } from './wire.mjs';

const turns = new Map();
let count = 0;
let onReply;

export function receive(message, onPrompt) {
  const { id, method, params } = message;
  if (method === undefined) return onReply?.(message);
  if (id === undefined) return;

  const reply = result => send({ id, result });
  switch (method) {
    case 'initialize':
      return reply({ userAgent: `stand-in/${process.env.STAND_IN_VERSION ?? '0.0.0'}`, codexHome: '/nowhere' });
    case 'account/read':
      return reply({ account: null, requiresOpenaiAuth: false });
    case 'config/read':
      return reply({ config: {}, origins: {}, layers: [] });
    case 'thread/start':
    case 'thread/resume':
      return reply({
        thread: { id: params.threadId ?? `thread-${++count}` },
        model: 'stand-in',
        instructionSources: [],
      });
    case 'turn/start': {
      const turn = { id: `turn-${++count}`, status: 'inProgress', items: [], error: null };
      reply({ turn });
      send({ method: 'turn/started', params: { threadId: params.threadId, turn } });
      turns.set(turn.id, turnOf(params.threadId, turn.id));
      return onPrompt(params.input[0].text, turns.get(turn.id));
    }
    case 'turn/interrupt': {
      const turn = turns.get(params.turnId);
      if (!turn) return send({ id, error: { code: -32600, message: 'no active turn to interrupt' } });
      if (turn.deaf) return;
      reply({});
      return turn.abort();
    }
    default:
      return reply({});
  }
}

function turnOf(threadId, turnId) {
  const notify = (method, params) => send({ method, params: { threadId, turnId, ...params } });
  function message(text) {
    const item = { type: 'agentMessage', id: `message-${++count}`, text, phase: null };
    notify('item/completed', { item });
    return item;
  }
  function end(status, fields) {
    turns.delete(turnId);
    send({
      method: 'turn/completed',
      params: { threadId, turn: { id: turnId, status, items: [], error: null, ...fields } },
    });
  }

  return {
    say: delta => notify('item/agentMessage/delta', { itemId: 'streamed', delta }),
    progress: message,
    complete: text => end('completed', { items: [message(text)] }),
    fail(text) {
      const error = { message: text, codexErrorInfo: 'other' };
      notify('error', { error, willRetry: false });
      end('failed', { error });
    },
    abort: () => end('interrupted'),
    retry: () =>
      notify('error', {
        error: { message: 'Reconnecting... 1/5', codexErrorInfo: 'serverOverloaded' },
        willRetry: true,
      }),
    foreign(text) {
      turnOf('thread-of-a-sub-agent', 'turn-of-a-sub-agent').complete(text);
      turnOf(threadId, 'an-earlier-turn').complete(text);
    },
    request() {
      send({ id: 0, method: 'next/month', params: { threadId, turnId } });
      return new Promise(resolve => (onReply = resolve));
    },
  };
}

import { send as sendLine } from './wire.mjs';

const SESSION = 'stand-in-session';
const send = message => sendLine({ jsonrpc: '2.0', ...message });
let running;
let onReply;
let count = 0;

export function receive(message, onPrompt) {
  const { id, method, params } = message;
  switch (method) {
    case undefined:
      return onReply?.(message);
    case 'initialize':
      return send({ id, result: { protocolVersion: 1 } });
    case 'session/new':
      return send({ id, result: { sessionId: SESSION } });
    case 'session/prompt':
      return onPrompt(params.prompt[0].text, (running = turnOf(id)));
    case 'session/cancel':
      return running?.deaf || running?.abort();
  }
}

function turnOf(id) {
  let hasEnded = false;
  const update = (fields, sessionId = SESSION) =>
    send({ method: 'session/update', params: { sessionId, update: fields } });
  const chunk = (text, messageId, sessionId) =>
    update({ sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text } }, sessionId);
  const message = text => chunk(text, `message-${++count}`);
  function end(response) {
    hasEnded = true;
    send({ id, ...response });
  }

  return {
    say: text => chunk(text, `streamed-${id}`),
    progress: message,
    complete(text) {
      // A chunk names no turn, so only the response can be sent twice.
      if (!hasEnded) message(text);
      end({ result: { stopReason: 'end_turn' } });
    },
    fail: text => end({ error: { code: -32603, message: text } }),
    abort: () => end({ result: { stopReason: 'cancelled' } }),
    retry: () => update({ sessionUpdate: 'notice', severity: 'warning', title: 'Retrying' }),
    foreign(text) {
      chunk(text, undefined, 'session-of-a-sub-agent');
      send({ id: 'another-prompt', result: { stopReason: 'end_turn' } });
    },
    request() {
      send({ id: 0, method: 'terminal/next-month', params: {} });
      return new Promise(resolve => (onReply = resolve));
    },
  };
}

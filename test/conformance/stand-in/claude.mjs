import { send } from './wire.mjs';

const session_id = 'stand-in-session';
let running;
let onReply;

export function receive(message, onPrompt) {
  if (message.type === 'control_response') return onReply?.(message.response);
  if (message.type === 'user') return onPrompt(message.message.content, startTurn(message.uuid));

  const isInterrupt = message.request.subtype === 'interrupt';
  if (isInterrupt && running?.deaf) return;
  send({ type: 'control_response', response: { subtype: 'success', request_id: message.request_id, response: {} } });
  if (isInterrupt) running?.abort();
}

function startTurn(uuid) {
  for (const state of ['queued', 'started']) send({ type: 'command_lifecycle', command_uuid: uuid, state });
  send({
    type: 'system',
    subtype: 'init',
    session_id,
    model: 'stand-in',
    claude_code_version: process.env.STAND_IN_VERSION ?? '0.0.0',
  });

  const message = (text, parent_tool_use_id = null) =>
    send({ type: 'assistant', parent_tool_use_id, message: { content: [{ type: 'text', text }] } });
  const result = fields => send({ type: 'result', subtype: 'success', is_error: false, session_id, ...fields });
  function end(fields) {
    if (running === turn) running = undefined;
    result({ user_message_uuid: uuid, user_message_uuids: [uuid], ...fields });
  }

  const turn = {
    say: text =>
      send({ type: 'stream_event', event: { type: 'content_block_delta', delta: { type: 'text_delta', text } } }),
    progress: text => message(text),
    complete(text) {
      message(text);
      end({ result: text, terminal_reason: 'completed' });
    },
    fail: text => end({ result: text, is_error: true, api_error_status: 429, terminal_reason: 'api_error' }),
    abort: () => end({ subtype: 'error_during_execution', is_error: true, terminal_reason: 'aborted_streaming' }),
    retry: () =>
      send({
        type: 'system',
        subtype: 'api_retry',
        attempt: 1,
        max_retries: 10,
        retry_delay_ms: 1,
        error_status: 529,
        error: 'overloaded',
      }),
    foreign(text) {
      message(text, 'toolu_of_a_sub_agent');
      result({ result: text, origin: { kind: 'task-notification' } });
      result({ result: text, user_message_uuid: 'another-prompt', user_message_uuids: ['another-prompt'] });
    },
    request() {
      send({ type: 'control_request', request_id: 'unknown-1', request: { subtype: 'next_month' } });
      return new Promise(resolve => (onReply = resolve));
    },
  };
  return (running = turn);
}

import type { DriverHost, Launch } from '../../common/driver.ts';
import { ProtocolError } from '../../common/errors.ts';
import type { Permissions } from './permissions.ts';
import type { ControlRequest, ControlResponse } from './protocol.ts';

type ControlReply = ControlResponse['response'];

/** The requests that we and Claude Code send each other beside the conversation, and their replies. */
export class ControlChannel {
  readonly #host: DriverHost;
  readonly #permissions: Permissions;
  readonly #send: (message: object) => void;
  readonly #abandon: (error: ProtocolError) => void;
  readonly #awaitedReplies = new Map<string, (reply: ControlReply) => void>();
  #requests = 0;

  /** `abandon` ends the session. */
  constructor(
    host: DriverHost,
    permissions: Permissions,
    send: (message: object) => void,
    abandon: (error: ProtocolError) => void,
  ) {
    this.#host = host;
    this.#permissions = permissions;
    this.#send = send;
    this.#abandon = abandon;
  }

  /** Claude Code reads its input in order, so the first prompt need not wait for the replies. */
  setUp({ persona, inWorkspace }: Launch): void {
    const { hooks, needsHook } = this.#permissions;
    const check = ({ error, response }: ControlReply): void => {
      if (error === undefined && !(needsHook && response?.hooks_applied === false)) return;
      this.#abandon(new ProtocolError(`Claude Code could not be set up: ${error ?? 'it took no hooks'}. Update it.`));
    };
    this.request({ subtype: 'initialize', hooks, appendSystemPrompt: persona }, check);
    // A command in the text of a skill is no tool call, so the hook would never see it.
    if (needsHook)
      this.request({ subtype: 'apply_flag_settings', settings: { disableSkillShellExecution: true } }, check);
    // The reply lists the errors in the settings files.
    if (inWorkspace) this.request({ subtype: 'get_settings' });
  }

  request(request: object, onReply?: (reply: ControlReply) => void): void {
    const request_id = `atf-${++this.#requests}`;
    if (onReply) this.#awaitedReplies.set(request_id, onReply);
    this.#send({ type: 'control_request', request_id, request });
  }

  onResponse({ response }: ControlResponse): void {
    this.#awaitedReplies.get(response.request_id)?.(response);
    this.#awaitedReplies.delete(response.request_id);
  }

  async answer({ request_id, request }: ControlRequest): Promise<void> {
    let response: object;
    try {
      if (request.subtype === 'hook_callback') response = await this.#permissions.beforeTool(request);
      else if (request.subtype === 'can_use_tool') response = await this.#permissions.canUseTool(request);
      else return this.#refuse(request_id, (request as { subtype: string }).subtype);
    } catch (error) {
      // An error in reply to a hook would let the tool run.
      return this.#abandon(new ProtocolError(`Claude Code sent a request that can't be read: ${String(error)}`));
    }
    this.#send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
  }

  #refuse(request_id: string, subtype: string): void {
    const error = `This host does not handle ${subtype}.`;
    this.#send({ type: 'control_response', response: { subtype: 'error', request_id, error } });
    this.#host.refused(subtype);
  }
}

import type { EvidenceGap } from '../../common/steps.ts';
import { mcpGap, SUB_AGENT_GAPS } from '../gaps.ts';
import type { Notification } from './protocol.ts';

/** What outlasts a turn and can leave gaps in its evidence: MCP servers that aren't up, and sub-agents at work. */
export class ThreadStatus {
  readonly #serverProblems = new Map<string, string>();
  readonly #busySubAgents = new Set<string>();

  read({ method, params }: Notification, isSubAgent: boolean): void {
    if (isSubAgent) {
      if (method === 'turn/started') this.#busySubAgents.add(params.threadId);
      else if (method === 'turn/completed') this.#busySubAgents.delete(params.threadId);
    } else if (method === 'mcpServer/startupStatus/updated') {
      if (params.status === 'ready') this.#serverProblems.delete(params.name);
      else this.#serverProblems.set(params.name, params.error ?? `it was ${params.status} when the step ended`);
    }
  }

  get gaps(): EvidenceGap[] {
    const servers = Array.from(this.#serverProblems, ([name, problem]) => mcpGap(name, problem));
    return this.#busySubAgents.size > 0 ? [...servers, ...SUB_AGENT_GAPS] : servers;
  }
}

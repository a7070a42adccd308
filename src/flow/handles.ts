// What a flow's thread holds of the things that live in the host.
import type { Capabilities } from '../common/driver.ts';
import type { AgentState, RunInfo } from '../common/host.ts';
import type { Environment } from '../common/options.ts';
import type { RecordedConversation } from '../replay/policy.ts';

export interface RunHandle extends RunInfo {
  hasWorkspace: boolean;
  /** Every environment whose secrets the run's reports must not show. */
  envs: Environment[];
  /** Frees what its agents hold on this thread. */
  releases: Set<() => void>;
  recording?: RecordedConversation;
}

export interface AgentHandle {
  handle: number;
  run: RunHandle;
  cwd: string;
  provider: string;
  capabilities: Capabilities;
  state: AgentState;
}

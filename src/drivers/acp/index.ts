import type { Driver, Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';
import { AcpSession } from './session.ts';

/** Any agent that speaks version 1 of the Agent Client Protocol on stdio. */
export const driver: Driver = {
  capabilities: { usage: true, cost: false, evidence: true, nativeTools: false },

  async open(launch, host) {
    refuseUnsupported(launch);
    if (launch.script === undefined) return new AcpSession(launch, host);
    const { openScripted } = await import('./scripted.ts');
    return openScripted(launch.script, launch, host);
  },
};

function refuseUnsupported({ command, nativeSchema, instructionFiles }: Launch): void {
  if (!command) {
    throw new ConfigError(
      "provider: 'acp' needs the option command, which starts the agent: 'codex-acp', for example, or ['gemini', '--acp'].",
    );
  }
  if (nativeSchema) {
    throw new ConfigError("provider: 'acp' can't honour the option nativeSchema: ACP carries no schema. Remove it.");
  }
  if (instructionFiles !== 'all') {
    throw new ConfigError(
      `provider: 'acp' can't honour instructionFiles: '${instructionFiles}': the agent decides what it loads. Remove it, and pass the agent's own flags in extraArgs.`,
    );
  }
}

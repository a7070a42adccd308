import { isScripted } from '../options/settings.ts';
import type { Launch } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import { settingsOf } from './agents.ts';
import type { AgentPlace } from './placed-agent.ts';
import type { NoTool } from './probe.ts';

const HOOK_OR_SERVER = /"hooks"|\bhooks[.\]]|"mcpServers"\s*:\s*\{\s*"|mcp_servers|^notify\s*=/m;

/** How to start an agent outside any box. `lack` says why none can start, if none can. */
export async function withoutBox(
  launch: Launch,
  where: AgentPlace,
  { lack, isWanted }: { lack?: NoTool; isWanted: boolean },
): Promise<Launch> {
  const readOnly = launch.access === 'read-only';
  if (lack && isWanted && !readOnly && !isScripted(launch)) {
    throw new ConfigError(
      `This agent may edit files, and no sandbox can start here: ${lack.reason}. ${lack.fix}. ` +
        'Or set isolation: false, which gives the agent all of your own rights.',
    );
  }
  // The CLI's own sandbox can't start either. Under 'auto' it protects nothing, since each request to leave it is allowed.
  if (lack && process.platform === 'linux' && launch.approvesAll) return { ...launch, skipsOwnSandbox: true };

  // Without a box, a hook or an MCP server could write to the project, so such an agent works in a throwaway copy.
  if (!isWanted || !readOnly || where.workspace || where.isJudge || launch.provider === 'scripted') return launch;
  const settings = [...settingsOf(launch).values(), ...launch.extraArgs];
  return settings.some(text => HOOK_OR_SERVER.test(text)) ? { ...launch, cwd: await where.privateCopy() } : launch;
}

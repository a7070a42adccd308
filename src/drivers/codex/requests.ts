import { resolve } from 'node:path';
import type { DriverHost, Launch } from '../../common/driver.ts';
import type { ApprovalRequest } from '../../common/steps.ts';
import { plainLine } from '../../common/text/plain.ts';
import { leadsInside } from '../leads-inside.ts';
import type { Activity } from './activity.ts';
import type { ServerRequest } from './protocol.ts';
import { unwrapShell } from './shell.ts';

export interface RequestContext {
  launch: Launch;
  host: DriverHost;
  activity: Activity;
}

/** The result for a request from Codex, or `undefined` for one that has no place here. */
export async function answerRequest(request: ServerRequest, context: RequestContext): Promise<object | undefined> {
  const { launch, host, activity } = context;
  const allows = async (approval: ApprovalRequest): Promise<boolean> => (await host.approve(approval)) === 'allow';
  // What is approved runs outside the sandbox.
  const mayWrite = async (approval: ApprovalRequest): Promise<boolean> =>
    (await allows(approval)) && launch.access !== 'read-only';

  switch (request.method) {
    case 'item/commandExecution/requestApproval': {
      const { itemId, reason } = request.params;
      const item = activity.openItem(itemId);
      const command = unwrapShell(request.params.command ?? (item?.type === 'commandExecution' ? item.command : ''));
      const summary = plainLine(command || (reason ?? 'a command'));
      const allowed = await mayWrite({ kind: 'command', summary, command, ...(reason && { reason }) });
      if (!allowed) activity.refused(itemId);
      return decision(allowed);
    }

    case 'item/fileChange/requestApproval': {
      const { itemId, reason, grantRoot } = request.params;
      const item = activity.openItem(itemId);
      const paths = (item?.type === 'fileChange' ? item.changes : [])
        .flatMap(({ path, kind }) => [path, kind?.move_path ?? []].flat())
        .map(path => resolve(launch.cwd, path));
      const isInside = paths.length > 0 && !grantRoot && paths.every(path => leadsInside(path, launch.cwd));
      if (launch.access === 'edit' && isInside && !reason) return decision(true);
      const summary = plainLine(`edit ${paths.join(', ') || (grantRoot ?? 'files')}`);
      return decision(await mayWrite({ kind: 'edit', summary, paths, ...(reason && { reason }) }));
    }

    case 'item/permissions/requestApproval': {
      const { permissions, reason } = request.params;
      const tool = 'request_permissions';
      const summary = `${tool} ${JSON.stringify(permissions)}`;
      const allowed = await mayWrite({ kind: 'tool', summary, tool, input: permissions, ...(reason && { reason }) });
      return { permissions: allowed ? permissions : {}, scope: 'turn' };
    }

    case 'mcpServer/elicitation/request': {
      // Codex asks for a tool's approval in this form too. A server's own form is one that nobody here can fill in.
      const { serverName, message = '', _meta: meta } = request.params;
      if (meta?.codex_approval_kind !== 'mcp_tool_call') return undefined;
      const tool = `${serverName}/${/"([^"]+)"/.exec(message)?.[1] ?? ''}`;
      const allowed = await allows({ kind: 'tool', summary: tool, tool, input: meta.tool_params });
      return { action: allowed ? 'accept' : 'decline', content: allowed ? {} : null, _meta: null };
    }

    case 'item/tool/requestUserInput': {
      const answers: [string, { answers: string[] }][] = [];
      for (const { id, question, options } of request.params.questions) {
        const answer = await host.answer({ question, options: options?.map(option => option.label) ?? [] });
        if (answer === undefined) return { answers: {} };
        answers.push([id, { answers: [answer] }]);
      }
      return { answers: Object.fromEntries(answers) };
    }

    default:
      return undefined;
  }
}

function decision(allowed: boolean): object {
  return { decision: allowed ? 'accept' : 'decline' };
}

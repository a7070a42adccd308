import { inputSchema } from '../answers/index.ts';
import type { ToolCall, ToolResult } from '../common/driver.ts';
import { AgentTaskFlowError, ApprovalError, CheckError, ExecError, ResultValidationError } from '../common/errors.ts';
import { messageOf, orUndefined } from '../common/error-data.ts';
import type { Json } from '../common/steps.ts';
import type { Interaction, InteractionOps } from './interaction/interaction.ts';
import type { RoleOps } from './role/types.ts';
import { define, unknownKeys } from './structure/define.ts';
import { SceneError } from './values/errors.ts';
import { conform } from './values/json.ts';
import { definitionOf, type Definition } from './values/parts.ts';
import type { Callable, Members, Resource } from './values/types.ts';

export interface ToolOptions {
  role: Resource<RoleOps>;
  /** The tools, by the names that the role calls them. Each needs an object schema as its `input`. */
  members: Members;
  /** How many replies the role gets to reach its answer. 20 by default. */
  maxTurns?: number;
  /** Asked before each call. Anything but `true` refuses it. */
  approval?: Interaction<ToolCall, boolean>;
  /** Under a parent with a checkpoint, the loop has one anyway. Give a `version` to raise when its work changes. */
  checkpoint?: { version: number };
}

/** A group that takes a prompt, runs the members that a role calls for, and gives the role's final text. */
export function tool(name: string, options: ToolOptions): Callable<string, string> {
  const { role, approval, checkpoint, maxTurns = 20 } = options;
  const members = { ...options.members };
  const catalog = Object.entries(members).map(([name, member]) => {
    return { name, description: member?.description, input: member?.input as NonNullable<typeof member.input> };
  });

  return define(
    'group',
    name,
    {
      deps: { role, ...(approval && { approval }) } as { role: typeof role; approval: NonNullable<typeof approval> },
      members,
      checkpoint,
      async run({ input: prompt, deps, call, signal }) {
        if (typeof prompt !== 'string') throw new SceneError('value', `The input of "${name}" must be a prompt.`);

        async function serve(request: ToolCall): Promise<Json> {
          const member = Object.hasOwn(members, request.name) ? members[request.name] : undefined;
          if (!member) throw new Error(`There is no tool "${request.name}". Use: ${Object.keys(members).join(', ')}.`);
          await conform(request.input, member.input, `The input of "${request.name}"`);
          if (approval && !(await isApproved(request, deps.approval))) {
            throw new Error(`This call of "${request.name}" was not approved, and did not run.`);
          }
          return ((await call[request.name]!(request.input as never)) as Json | undefined) ?? null;
        }

        let reply = await deps.role.exchange(prompt, catalog);
        for (let turn = 1; reply.calls.length > 0; turn++) {
          if (turn >= maxTurns) {
            throw new SceneError(
              'limit',
              `"${role.name}" still called tools after ${turn} turns of "${name}". Raise maxTurns.`,
            );
          }
          const results: ToolResult[] = [];
          for (const request of reply.calls) {
            try {
              results.push({ id: request.id, result: await serve(request) });
            } catch (error) {
              if (signal.aborted || !isOrdinary(error)) throw error;
              results.push({ id: request.id, result: messageOf(error), isError: true });
            }
          }
          reply = await deps.role.exchange(results, catalog);
        }
        return reply.text;
      },
    },
    { problems: [...findProblems(options)], pointPerMember: true, inheritsCheckpoint: true, isResult: isOrdinary },
  );
}

async function isApproved(request: ToolCall, approval: InteractionOps<ToolCall, boolean>): Promise<boolean> {
  const outcome = await approval.wait(await approval.start(request, { resend: true }));
  if (outcome.status === 'answered') return outcome.reply === true;
  // No decision was made, so the run fails instead of telling the role that its call was refused.
  const cause = outcome.status === 'failed' ? outcome.fault.message : 'no reply came';
  throw new ApprovalError(`The approval of "${request.name}" could not be asked for: ${cause}. A resume asks again.`);
}

/** A lost login or a spent budget is nothing that the role could work around. It must fail the run. */
function isOrdinary(error: unknown): boolean {
  if (error instanceof SceneError) return error.code !== 'wiring';
  if (error instanceof CheckError || error instanceof ExecError || error instanceof ResultValidationError) return true;
  return !(error instanceof AgentTaskFlowError);
}

function* findProblems(options: ToolOptions): Iterable<string> {
  const { role, members, maxTurns = 1 } = options;
  yield* unknownKeys(options, ['role', 'members', 'maxTurns', 'approval', 'checkpoint']);
  if (!(maxTurns >= 1)) yield `maxTurns must be 1 or more, not ${maxTurns}`;
  for (const [key, member] of Object.entries({ ...members })) {
    const definition = definitionOf(member);
    if (!definition) continue;
    if (!takesObject(definition)) yield `the tool "${key}" needs an object schema as its input`;
    if (uses(definition, role?.name)) yield `the tool "${key}" uses "${role.name}", the role that calls it`;
  }
}

function takesObject({ input }: Definition): boolean {
  return orUndefined(() => inputSchema(input).type) === 'object';
}

function uses(definition: Definition | undefined, roleName: string): boolean {
  if (!definition) return false;
  if (Object.values(definition.deps).some(request => request?.name === roleName)) return true;
  return Object.values(definition.members).some(member => uses(definitionOf(member), roleName));
}

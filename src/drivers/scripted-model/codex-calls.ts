// How a reply becomes a call of one of Codex's tools, which depends on the model that Codex thinks it is talking to.
import { CODEX_QUESTION_TOOL, readQuestions } from './questions.ts';
import type { CheckedReply } from './script.ts';

export interface OfferedTool {
  type: string;
  name?: string;
  /** In a namespace. */
  tools?: OfferedTool[];
}

export type Call = { name: string; namespace?: string } & (
  | { type: 'function_call'; arguments: string }
  | { type: 'custom_tool_call'; input: string }
);

const ASYNC_QUESTION_TOOL = 'request_user_input_async';

/** `instructions` is the text in which Codex lists its skills. */
export function callOf(reply: CheckedReply, offered: OfferedTool[], instructions: () => string): Call | undefined {
  const tools = offered.flatMap(({ tools: inner, ...outer }) =>
    inner ? inner.map(tool => ({ ...tool, namespace: outer.name })) : { ...outer, namespace: undefined },
  );
  const find = (name: string) => tools.find(tool => tool.name === name);
  const wanted = toolCallOf(reply, instructions, find(ASYNC_QUESTION_TOOL) !== undefined);
  if (!wanted) return undefined;

  const { name, server, input } = wanted;
  const direct = server === undefined ? find(name) : undefined;
  if (!direct && find('exec')?.type === 'custom') {
    const nested = (server === undefined ? name : `mcp__${server}__${name}`).replace(/\W/g, '_');
    return { type: 'custom_tool_call', name: 'exec', input: `text(await tools.${nested}(${JSON.stringify(input)}));` };
  }
  if (direct?.type === 'custom' && typeof input === 'string') return { type: 'custom_tool_call', name, input };
  const namespace = server === undefined ? direct?.namespace : `mcp__${server}`;
  return {
    type: 'function_call',
    name,
    namespace: namespace === 'functions' ? undefined : namespace,
    arguments: JSON.stringify(input),
  };
}

function toolCallOf(
  reply: CheckedReply,
  instructions: () => string,
  asksAsync: boolean,
): { name: string; server?: string; input: unknown } | undefined {
  const cmd =
    reply.skill === undefined ? reply.exec : `cat '${skillPath(reply.skill, instructions()).replaceAll("'", "'\\''")}'`;
  if (cmd !== undefined) return { name: 'exec_command', input: { cmd } };
  if (reply.tool === undefined) return undefined;

  const questions = readQuestions(reply);
  if (questions && asksAsync) {
    const asked = questions.map(({ question, options }) => ({
      title: question,
      options: options.length > 0 ? options.map(({ label }) => label) : undefined,
    }));
    return { name: ASYNC_QUESTION_TOOL, input: { questions: asked } };
  }
  if (questions) {
    return {
      name: CODEX_QUESTION_TOOL,
      input: { questions: questions.map(each => ({ ...each, multiSelect: undefined })) },
    };
  }
  const [, server, name = reply.tool] = /^(.+?)\/(.+)$/.exec(reply.tool) ?? [];
  return { name, server, input: reply.input ?? {} };
}

/** Codex lists a skill as `- name: … (file: r1/name/SKILL.md)`, and a root as ``- `r1` = `/path` ``. */
function skillPath(name: string, instructions: string): string {
  const lines = instructions.split('\n');
  const listed = /\(file: (.+)\)$/.exec(lines.findLast(line => line.startsWith(`- ${name}: `)) ?? '')?.[1];
  const rootOf = (alias: string): string =>
    lines.findLast(line => line.startsWith(`- \`${alias}\` = `))?.split('`')[3] ?? alias;
  // A model that finds no such skill guesses, and the read fails.
  return listed?.replace(/^r\d+/, rootOf) ?? `${name}/SKILL.md`;
}

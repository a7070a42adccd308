import type { ScriptRequest } from '../../shared/script.ts';
import type { Entry } from './dialect.ts';

// Both CLIs send context of their own in the user's role.
const CLI_CONTEXT =
  /^\s*(?:# AGENTS\.md instructions|Base directory for this skill:|\[Request interrupted by user|<(?:environment_context|session_context|turn_aborted|skill|subagent_notification|system-reminder|local-command-\w+|command-name)>)/;

/** Divides a conversation at its newest prompt. `prompt`, where known, counts as one whatever it looks like. */
export function readConversation(entries: Entry[], prompt?: string): ScriptRequest & { instructions: string } {
  const isPrompt = ({ role, text }: Entry): boolean => role === 'user' && (text === prompt || !CLI_CONTEXT.test(text));
  const newest = entries.findLastIndex(isPrompt);
  const history: ScriptRequest['history'][number][] = [];
  const toolResults: string[] = [];
  const instructions: string[] = [];

  for (const [index, entry] of entries.entries()) {
    const { role, text } = entry;
    if (role === 'tool') {
      if (index > newest) toolResults.push(text);
    } else if (role === 'assistant' || isPrompt(entry)) {
      if (index < newest) history.push({ role: role === 'user' ? 'user' : 'assistant', text });
    } else {
      instructions.push(text);
    }
  }
  return { text: entries[newest]?.text ?? '', history, toolResults, instructions: instructions.join('\n') };
}

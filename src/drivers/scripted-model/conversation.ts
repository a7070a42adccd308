import type { ScriptRequest } from '../../common/script.ts';
import { ANSWERS_HEADING } from '../codex/async-questions.ts';
import type { Entry } from './dialect.ts';

// Both CLIs send context of their own in the user's role.
const CLI_CONTEXT =
  /^\s*(?:# AGENTS\.md instructions|Base directory for this skill:|Output token limit hit\.|Your response above was stopped by|\[Request interrupted by user|<(?:environment_context|session_context|turn_aborted|skill|subagent_notification|system-reminder|local-command-\w+|command-name)>)/;

/** All that Codex's tool for questions without waiting gives back. The answer follows as a message. */
const QUESTION_ACCEPTED = '{"accepted":true}';

/** Whether the model has put a question whose answer is still to come. */
export function awaitsAnswer(entries: Entry[]): boolean {
  const last = entries.findLast(({ role }) => role === 'tool' || role === 'user');
  return last?.role === 'tool' && last.text === QUESTION_ACCEPTED;
}

/** Divides a conversation at its newest prompt. `prompt`, where known, counts as one whatever it looks like. */
export function readConversation(given: Entry[], prompt?: string): ScriptRequest & { instructions: string } {
  // A script gets an answer as its question's result, however it reached the CLI.
  const entries = given
    .filter(({ role, text }) => !(role === 'tool' && text === QUESTION_ACCEPTED))
    .map(entry =>
      entry.role === 'user' && entry.text.startsWith(ANSWERS_HEADING) ? { ...entry, role: 'tool' } : entry,
    );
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

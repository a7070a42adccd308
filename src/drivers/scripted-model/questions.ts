import { isPlainObject } from '../../common/json.ts';

export const CLAUDE_QUESTION_TOOL = 'AskUserQuestion';
export const CODEX_QUESTION_TOOL = 'request_user_input';

/** A question with every field that either CLI requires. */
export interface ScriptedQuestion {
  id: string;
  header: string;
  question: string;
  multiSelect: boolean;
  options: { label: string; description: string }[];
}

type GivenQuestion = Partial<Omit<ScriptedQuestion, 'options'>> & {
  question: string;
  options?: (string | { label: string; description?: string })[];
};

export function isQuestionTool(tool: unknown): boolean {
  return tool === CLAUDE_QUESTION_TOOL || tool === CODEX_QUESTION_TOOL;
}

export function hasQuestions(input: unknown): input is { questions: GivenQuestion[] } {
  const isOption = (option: unknown): boolean => typeof (isPlainObject(option) ? option.label : option) === 'string';
  const isQuestion = (given: unknown): boolean =>
    isPlainObject(given) && typeof given.question === 'string' && isListOf(given.options ?? [], isOption);
  return isPlainObject(input) && isListOf(input.questions, isQuestion);
}

/** The questions of a reply that calls either CLI's question tool, so that one script serves every provider. */
export function readQuestions({ tool, input }: { tool?: string; input?: unknown }): ScriptedQuestion[] | undefined {
  if (!isQuestionTool(tool) || !hasQuestions(input)) return undefined;
  return input.questions.map(({ id, header = 'Question', question, multiSelect = false, options = [] }, index) => ({
    id: id ?? `question_${index + 1}`,
    header,
    question,
    multiSelect,
    options: options.map(option =>
      typeof option === 'string' ? { label: option, description: option } : { description: option.label, ...option },
    ),
  }));
}

function isListOf(value: unknown, fits: (item: unknown) => boolean): boolean {
  return Array.isArray(value) && value.every(fits);
}

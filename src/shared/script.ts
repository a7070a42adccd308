import type { Awaitable } from './steps.ts';

/** What a scripted model is asked, once per model request. */
export interface ScriptRequest {
  /** The turn's prompt as sent, without the context that a CLI adds. */
  text: string;
  /** The earlier prompts and answers of the conversation. */
  history: readonly { role: 'user' | 'assistant'; text: string }[];
  /** The output of each tool called since `text`. */
  toolResults: readonly string[];
  /** The persona and, with a CLI, its system prompt and the instruction files that it loaded. */
  instructions: string;
}

export type ScriptReply =
  | string
  | ((
      | { text: string }
      /** Calls the agent's own shell tool. */
      | { exec: string; text?: string }
      | { tool: string; input?: unknown; text?: string }
      /** An API error. */
      | { status: number; message?: string }
      /** No answer, until the client gives up. */
      | { hang: true }
    ) & { delayMs?: number; usage?: { input?: number; output?: number } });

/** The default export of a `script` module. It plays the model. */
export type Script = (request: ScriptRequest) => Awaitable<ScriptReply>;

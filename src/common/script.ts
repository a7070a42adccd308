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
  | string /** With `stop`, the model is cut off at its output limit, or refuses. */
  | ((
      | { text: string; stop?: 'output-limit' | 'refusal' }
      /** Calls the agent's own shell tool. */
      | { exec: string; text?: string }
      | { tool: string; input?: unknown; text?: string }
      /** Loads a skill, as the agent's own model would. */
      | { skill: string; text?: string }
      /** An API error. */
      | { status: number; message?: string; headers?: Record<string, string> }
      /** No answer, until the client gives up. */
      | { hang: true }
      /** The connection breaks. */
      | { drop: true }
    ) & {
      delayMs?: number;
      usage?: { input?: number; output?: number };
      /** The service answers with this model, in place of the one that was asked for. */
      model?: string;
    });

/** The default export of a `script` module. It plays the model. */
export type Script = (request: ScriptRequest) => Awaitable<ScriptReply>;

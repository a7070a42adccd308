import type {} from 'vitest';
import { callMatchers, type ToolCallFilter } from './matchers/calls.ts';
import { changeMatchers, type Globs } from './matchers/changes.ts';

/** Each takes `step.last`, another entry of `step.history`, or `step` itself for the whole flow. */
export interface FlowMatchers {
  /**
   * The agent ran a command that contains the text or matches the pattern. A mention, such as an argument of
   * `echo`, is no run. A refused command is none either, but it still fails `.not.toHaveRun`.
   */
  toHaveRun(command: string | RegExp): void;
  /** The agent called this tool, which for an MCP tool is `server/tool`. `'shell'` is any provider's shell tool. */
  toHaveUsedTool(name: string | RegExp, call?: ToolCallFilter): void;
  /** The instructions of this skill reached the model. */
  toHaveUsedSkill(name: string | RegExp): void;
  /** The agent added, edited, deleted or renamed a matching file. Without a glob, any file. */
  toHaveChanged(globs?: Globs): void;
  /** The agent changed at least one file, and none but matching ones. A rename counts under both of its names. */
  toHaveChangedOnly(globs: Globs, ...more: string[]): void;
}

declare module 'vitest' {
  // Without type parameters, which differ between Vitest 4 and 5.
  interface Matchers extends FlowMatchers {}
}

export const matchers = { ...callMatchers, ...changeMatchers };

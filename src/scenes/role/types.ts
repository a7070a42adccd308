import type { Schema } from '../../common/schema.ts';
import type { ToolCall, ToolResult } from '../../common/driver.ts';
import type { ExecOptions, StepOptions, VerifyOptions } from '../../common/options.ts';
import type { ExecResult, StepEvidence, VerifyResult } from '../../common/steps.ts';
import type { Snapshot } from '../values/types.ts';

export interface Turn extends StepOptions {
  /** Items that go before the prompt. */
  context?: Snapshot;
}

export interface OfferedTool {
  name: string;
  description?: string;
  input: Schema;
}

export interface Exchanged {
  text: string;
  calls: ToolCall[];
}

export interface RoleTurns {
  run(prompt: string, turn?: Turn): Promise<string>;
  check(prompt: string, turn?: Turn): Promise<boolean>;
  assert(prompt: string, turn?: Turn): Promise<void>;
  choose<const T extends string>(prompt: string, options: readonly T[], turn?: Turn): Promise<T>;
  data<T>(prompt: string, schema: Schema<T>, turn?: Turn): Promise<T>;
  /** One round of a tool loop. It takes a prompt, or one result for each call of the last reply. */
  exchange(input: string | ToolResult[], tools: OfferedTool[]): Promise<Exchanged>;
  /** The role's latest turn in this call, with its `changes` and `diff`. */
  readonly last: StepEvidence;
  /** The role's turns in this call. */
  readonly history: readonly StepEvidence[];
}

export interface RolePrograms {
  /** Runs a program in `cwd`. A non-zero exit throws unless `reject` is `false`. */
  exec(command: string, options?: ExecOptions): Promise<ExecResult>;
  exec(command: string, args: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /** Runs tests in a private copy of the workspace, with `hidden` laid over it. */
  verify(command: string, options?: VerifyOptions): Promise<VerifyResult>;
  verify(command: string, args: readonly string[], options?: VerifyOptions): Promise<VerifyResult>;
  /** Lays a file or folder, named relative to the calling file, into the workspace. */
  copy(from: string, to?: string): Promise<void>;
}

export interface RoleOps extends RoleTurns, RolePrograms {
  /** Where the role works in this call. */
  readonly cwd: string;
}

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { EvidenceEvent } from '../../common/events.ts';
import type { Launcher } from '../../common/launcher.ts';
import { OUTPUT_TAIL, outputTail } from '../output-tail.ts';
import type { TaskNotification, ToolResultBlock, User } from './protocol.ts';

type CommandEvent = EvidenceEvent & { type: 'command' };

const REFUSED = { exitCode: null, output: '', refused: true };

/** Follows each shell command from its call to its end, and reports it once. */
export class Commands {
  readonly #launcher: Launcher;
  readonly #report: (event: CommandEvent) => void;
  readonly #wasRefused: (toolUseId: string) => boolean;
  /** By the id of the tool call. */
  readonly #running = new Map<string, string>();
  readonly #inBackground = new Set<string>();

  constructor(launcher: Launcher, report: (event: CommandEvent) => void, wasRefused: (toolUseId: string) => boolean) {
    this.#launcher = launcher;
    this.#report = report;
    this.#wasRefused = wasRefused;
  }

  start(toolUseId: string, command: string): void {
    this.#running.set(toolUseId, command);
  }

  onResult({ tool_use_id: id, is_error }: ToolResultBlock, text: string, message: User): void {
    if (!this.#running.has(id)) return;
    if (message.tool_result_meta?.find(meta => meta.id === id)?.permission_decision?.decision === 'reject') {
      return this.refuse(id);
    }
    if (is_error) {
      // A failed command's code is only in the text.
      const [header = '', code] = /^Exit code (\d+)\n?/.exec(text) ?? [];
      return this.#end(id, { exitCode: code ? Number(code) : null, output: text.slice(header.length), ok: false });
    }

    // A sub-agent's results come without these details.
    const details = (typeof message.tool_use_result === 'object' && message.tool_use_result) || { stdout: text };
    if (details.backgroundTaskId || details.stdout === undefined || text.startsWith('Command running in background')) {
      return void this.#inBackground.add(id);
    }
    const output =
      readTail(this.#launcher, details.persistedOutputPath) ??
      [details.stdout, details.stderr].filter(Boolean).join('\n');
    // For `grep`, `diff` and `test`, Claude Code takes the code 1 for a success and says what it means.
    const exitCode = details.returnCodeInterpretation ? 1 : 0;
    this.#end(id, { exitCode: details.interrupted ? null : exitCode, output });
  }

  onTaskEnd({ tool_use_id: id = '', status, summary = '', output_file }: TaskNotification): void {
    // A command in the foreground has such a notice too, when it takes long. Its own result says more.
    if (!this.#inBackground.delete(id)) return;
    const code = /exit code (\d+)\)?$/.exec(summary)?.[1] ?? (status === 'completed' ? '0' : undefined);
    this.#end(id, { exitCode: code ? Number(code) : null, output: readTail(this.#launcher, output_file) ?? '' });
  }

  refuse(toolUseId: string): void {
    this.#end(toolUseId, REFUSED);
  }

  /** Reports the commands that haven't ended when the turn does, and gives them. */
  flush(): string[] {
    const commands = [...this.#running.values()];
    for (const id of this.#running.keys()) this.#end(id, { exitCode: null, output: '', running: true });
    return commands;
  }

  #end(id: string, end: Omit<CommandEvent, 'type' | 'command'>): void {
    const command = this.#running.get(id);
    if (command === undefined) return;
    this.#running.delete(id);
    // When a refusal also ends the step, Claude Code may report the call as interrupted instead.
    this.#report({
      type: 'command',
      id,
      command,
      ...(this.#wasRefused(id) ? REFUSED : { ...end, output: outputTail(end.output) }),
    });
  }
}

/** The end of a file in which Claude Code keeps long output. Behind a remote wrapper it is out of reach. */
function readTail(launcher: Launcher, path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  let file: number | undefined;
  try {
    file = openSync(launcher.localPath(path), 'r');
    // A character takes up to four bytes.
    const tail = Buffer.alloc(OUTPUT_TAIL * 4);
    const position = Math.max(0, fstatSync(file).size - tail.length);
    return tail.toString('utf8', 0, readSync(file, tail, { position }));
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

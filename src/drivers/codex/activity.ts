import type { EvidenceEvent } from '../../common/events.ts';
import { OUTPUT_TAIL, outputTail } from '../output-tail.ts';
import { isOwnHook, readOwnHook, toHookRun } from './hooks.ts';
import type { HookRunSummary, Item, RawItem } from './protocol.ts';
import { type CommandEnd, directResult, isRejection, printedResult, textOfResult } from './results.ts';
import { SkillWatch } from './skills.ts';
import { outcomeOfItem, type Tool, toolOfHook, toolOfItem, toolOfRawCall } from './tool-calls.ts';

/** A tool call that has not ended. */
interface Call {
  id: string;
  tool: Tool;
  startedAt: number;
  /** For a call from a model's JavaScript: the thread that runs it. */
  scriptThread?: string;
  isReported?: boolean;
  item?: Item;
  /** What a running command has printed. */
  output: string;
  /** What our hook saw after the call, which it does only if the tool itself worked. */
  response?: { text: string; at: number };
  refused?: boolean;
}

const SCRIPT_END = /^Script (completed|failed|terminated|running)/;

/** Turns one turn's items, raw calls and hook runs into evidence. The three share a call's id. */
export class Activity {
  readonly skills: SkillWatch;
  /** The model called its tools from JavaScript, where only our hook sees them all. */
  usedScripts = false;
  missedHook = false;
  /** How many scripts went on in the background, and have not been seen to end. */
  runningScripts = 0;
  readonly #emit: (event: EvidenceEvent) => void;
  readonly #calls = new Map<string, Call>();
  readonly #ended = new Set<string>();
  readonly #rawSources = new Map<string, string>();
  /** Why a hook blocked a call, by the call's id. */
  readonly #blocked = new Map<string, string>();
  /** What was typed into each terminal since its last whole line. */
  readonly #typed = new Map<string, string>();

  constructor(emit: (event: EvidenceEvent) => void) {
    this.#emit = emit;
    this.skills = new SkillWatch(emit);
  }

  get callCount(): number {
    return this.#calls.size + this.#ended.size;
  }

  /** For the approval requests that refer to it. */
  openItem(id: string): Item | undefined {
    return this.#calls.get(id)?.item;
  }

  /** Says whether the item is a tool call. */
  started(item: Item): boolean {
    const tool = toolOfItem(item);
    const call = tool && this.#begin(item.id, tool);
    if (call) this.#report(Object.assign(call, { item, tool }));
    return tool !== undefined;
  }

  output(itemId: string, delta: string): void {
    const call = this.#calls.get(itemId);
    if (!call) return;
    call.output += delta;
    // Cutting copies the text, so it isn't done for each delta.
    if (call.output.length > 4 * OUTPUT_TAIL) call.output = outputTail(call.output);
  }

  completed(item: Item): void {
    const call = this.started(item) && this.#calls.get(item.id);
    if (!call) return;
    if (item.type !== 'commandExecution') return this.#endTool(call, outcomeOfItem(item));
    if (item.status === 'declined') this.#endCommand(call, { exitCode: null, output: '', refused: true });
    else this.#endCommand(call, { exitCode: item.exitCode ?? null, output: item.aggregatedOutput ?? call.output });
  }

  /** Codex sends no end for a command whose refusal is followed at once by an interrupt. */
  refused(itemId: string): void {
    const call = this.#calls.get(itemId);
    if (call) call.refused = true;
  }

  /** A line that is typed into a terminal may be a command like any other. Its end is never reported. */
  typed(itemId: string, text: string): void {
    const typed = (this.#typed.get(itemId) ?? '') + text;
    const end = Math.max(typed.lastIndexOf('\n'), typed.lastIndexOf('\r')) + 1;
    this.#typed.set(itemId, typed.slice(end));
    this.#reportTyped(itemId, typed.slice(0, end));
  }

  hook(run: HookRunSummary, threadId: string): void {
    if (!isOwnHook(run)) {
      const hook = toHookRun(run);
      const callId = run.id.slice(run.id.lastIndexOf(':') + 1);
      if (hook.event === 'PreToolUse' && hook.decision === 'block') this.#blocked.set(callId, hook.message ?? '');
      return this.#emit({ type: 'hook', ...hook });
    }
    const input = readOwnHook(run);
    if (!input) return void (this.missedHook = true);
    // The edit within an `apply_patch` command is reported under the command's id.
    if (input.parent_tool_use_id) return;
    const isNew = !this.#calls.has(input.tool_use_id);
    const call = this.#begin(input.tool_use_id, toolOfHook(input));
    if (call && isNew) call.scriptThread = threadId;
    if (call && run.eventName === 'postToolUse')
      call.response = { text: textOfResult(input.tool_response), at: Date.now() };
  }

  /** `at` is the time of an item that is read from the saved conversation. */
  raw(item: RawItem, threadId: string, at?: number): void {
    if (item.type === 'message') {
      if (item.role === 'user') for (const { text = '' } of item.content) this.skills.onUserText(text);
    } else if (item.type === 'function_call' || item.type === 'custom_tool_call') {
      this.#rawSources.set(item.call_id, item.type === 'function_call' ? item.arguments : item.input);
      this.usedScripts ||= item.type === 'custom_tool_call' && item.name === 'exec';
      const call = this.#begin(item.call_id, toolOfRawCall(item), at);
      if (call) call.scriptThread = undefined;
    } else if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output') {
      const parts = typeof item.output === 'string' ? [item.output] : item.output.map(part => part.text ?? '');
      this.skills.onToolOutput(this.#rawSources.get(item.call_id) ?? '', parts.join(''));
      this.#rawSources.delete(item.call_id);
      const call = this.#calls.get(item.call_id);
      if (call && !call.item) this.#endRawCall(call, parts, threadId, at);
    }
  }

  /** Reports what has not ended by the end of the turn, and gives the commands that are still running. */
  finish(): string[] {
    const running: string[] = [];
    for (const [itemId, rest] of this.#typed) this.#reportTyped(itemId, rest);
    for (const call of this.#calls.values()) {
      const { id, tool, output, refused } = call;
      if (!call.item && (call.response || this.#blocked.has(id))) this.#endWithoutItem(call, []);
      else if (tool.command === undefined) this.#report(call);
      else if (refused) this.#endCommand(call, { exitCode: null, output, refused });
      else {
        this.#endCommand(call, { exitCode: null, output, running: true });
        running.push(tool.command);
      }
    }
    return running;
  }

  #begin(id: string, tool: Tool, startedAt = Date.now()): Call | undefined {
    if (!this.#ended.has(id) && !this.#calls.has(id)) this.#calls.set(id, { id, tool, startedAt, output: '' });
    return this.#calls.get(id);
  }

  /** A call is reported once its item, which describes it best, has come or never will. Earlier calls go first. */
  #report(last: Call): void {
    for (const call of last.isReported ? [] : this.#calls.values()) {
      const { id, tool, startedAt } = call;
      if (!call.isReported) this.#emit({ type: 'tool', id, at: startedAt, name: tool.name, input: tool.input });
      call.isReported = true;
      if (call === last) return;
    }
  }

  #endRawCall(call: Call, parts: string[], threadId: string, at: number | undefined): void {
    const result = parts.join('');
    const blocked = this.#blocked.has(call.id);
    if (call.tool.command !== undefined) {
      return this.#endCommand(call, { ...directResult(result), ok: false, ...(blocked && { refused: true }), at });
    }
    const scriptEnd = SCRIPT_END.exec(result)?.[1];
    if (scriptEnd === 'running' && call.tool.name === 'exec') this.runningScripts++;
    if (scriptEnd && scriptEnd !== 'running') {
      if (call.tool.name === 'wait') this.runningScripts--;
      for (const nested of this.#calls.values()) {
        if (nested.scriptThread === threadId && !nested.item && nested.startedAt <= (at ?? Infinity)) {
          this.#endWithoutItem(nested, parts);
        }
      }
    }
    // Our hook doesn't see the input to a terminal.
    const worked = call.response !== undefined || (call.tool.name === 'write_stdin' && /^Output:$/m.test(result));
    this.#endTool(call, { ok: scriptEnd ? scriptEnd === 'completed' || scriptEnd === 'running' : worked, result, at });
  }

  /** Ends a call that only our hook saw. `printed` is what the JavaScript that made it printed. */
  #endWithoutItem(call: Call, printed: string[]): void {
    const { response } = call;
    const blocked = this.#blocked.get(call.id);
    const output = response?.text ?? blocked ?? printed.find(part => part.startsWith('Script error')) ?? '';
    if (call.tool.command === undefined)
      return this.#endTool(call, { ok: !!response, result: output, at: response?.at });
    const refused = !response && (blocked !== undefined || printed.some(isRejection));
    // Codex leaves out the item only of a command that failed.
    const result = response && printed.map(printedResult).find(each => each?.output === output && each.exitCode !== 0);
    this.#endCommand(call, {
      exitCode: result?.exitCode ?? null,
      output,
      ok: false,
      at: response?.at,
      ...(refused && { refused }),
    });
  }

  #reportTyped(itemId: string, text: string): void {
    const command = text.trim();
    // Such as Ctrl-C.
    if (!/\w/.test(command)) return;
    const call = this.#begin(`${itemId}:${this.#ended.size}`, {
      name: 'write_stdin',
      input: { chars: text },
      command,
    })!;
    this.#endCommand(call, { exitCode: null, output: '', running: true });
  }

  #endCommand(call: Call, end: CommandEnd & { at?: number; running?: boolean; ok?: boolean }): void {
    this.#end(call, {
      type: 'command',
      id: call.id,
      command: call.tool.command!,
      ...end,
      output: outputTail(end.output),
    });
  }

  #endTool(call: Call, end: { ok: boolean; result: string; at?: number }): void {
    this.#end(call, { type: 'tool_result', id: call.id, ...end, result: outputTail(end.result) });
  }

  #end(call: Call, event: EvidenceEvent): void {
    this.#report(call);
    this.#calls.delete(call.id);
    this.#ended.add(call.id);
    this.#emit(event);
  }
}

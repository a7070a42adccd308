import type { Display, StepEvent } from '../common/events.ts';
import { type CommandRecord, type ExecResult, type StepRecord, isProgramStep } from '../common/steps.ts';
import { totalTokens } from '../common/usage.ts';
import { formatDuration, formatTokens, plural, truncate } from '../common/text/format.ts';
import { plainLine, plainText } from '../common/text/plain.ts';
import { Screen, type Style } from './screen.ts';
import { makeStdoutBlocking, stdoutHasColor, writeStdout } from './stdout.ts';

export interface ConsoleOptions {
  /** On in a terminal, unless `NO_COLOR` is set. */
  color?: boolean;
  /** `false` hides prompts. */
  showInputs?: boolean;
  /** Takes the text instead of stdout. It must not rely on the event loop, which stands still in a synchronous step. */
  write?: (text: string) => void;
}

interface RunningStep {
  title: string;
  /** The calls or groups that it runs in, from the outermost. */
  groups: string[];
  /** The end of what has streamed since the last input. */
  streamed: string;
  lastTextAt: number;
  /** The end of the last piece of text, when the next one has to complete it. */
  unfinished: string;
  /** The start of a line, which waits for its end so that other steps don't cut it. */
  held: string;
}

const MAX_LINE = 200;
const TAIL = 1000;
/** While an answer flows, "still waiting" would only cut its line in two. */
const FLOWING_MS = 2000;
/** The start of an escape sequence, or the first half of a surrogate pair. */
// oxlint-disable-next-line no-control-regex
const UNFINISHED = /(?:\x1b(?:\[[\d;?]{0,32}|\][^\x07\x1b\n]{0,256})?|[\ud800-\udbff])$/;

const stdout = new Screen(writeStdout);

/** Shows each step as it happens: its title, the input as sent, the answer as it streams, and how it ended. */
export class Console implements Display {
  readonly #screen: Screen;
  readonly #color: boolean;
  readonly #showInputs: boolean;
  readonly #warnings = new Set<string>();
  readonly #steps = new Map<string, RunningStep>();

  constructor({ color, showInputs = true, write }: ConsoleOptions = {}) {
    if (!write) makeStdoutBlocking();
    this.#screen = write ? new Screen(write) : stdout;
    this.#color = color ?? (!write && stdoutHasColor());
    this.#showInputs = showInputs;
  }

  handle(event: StepEvent): void {
    if (event.type === 'step_start') return this.#start(event);
    const step = this.#steps.get(keyOf(event));
    switch (event.type) {
      case 'input':
        if (step) step.streamed = '';
        if (this.#showInputs) this.#print(step, frame(event.text), 'cyan');
        return;
      case 'text':
        return step && this.#streamAnswer(step, event.text, event.time);
      case 'output':
        return step && this.#finishAnswer(step, event.text);
      case 'tool':
        return this.#note(step, `· ${event.name} ${JSON.stringify(event.input) ?? ''}`, 'dim');
      case 'command':
        return this.#note(step, `$ ${truncate(plainLine(event.command), MAX_LINE - 20)} (${outcome(event)})`, 'dim');
      case 'approval':
        return this.#note(step, `! ${event.decision === 'allow' ? 'Allowed' : 'Denied'}: ${event.request.summary}`);
      case 'question':
        return this.#note(step, `? ${event.question.question} → ${event.answer}`);
      case 'correction':
        return this.#note(step, `! Correction ${event.attempt}: ${event.issues.join('; ')}`);
      case 'retry':
        return this.#note(step, `! Retrying: ${event.message}`);
      case 'warning':
        return this.#print(step, `! ${plainLine(event.message)}`, 'yellow');
      case 'skill':
        return this.#note(step, `· skill ${event.name}`, 'dim');
      case 'fallback':
        return this.#warnOnce(step, `The model ${event.model} answered, in place of the one that was asked for.`);
      case 'gap':
        return this.#warnOnce(step, event.reason);
      case 'waiting':
        if (step && event.time - step.lastTextAt < FLOWING_MS) return;
        return this.#note(step, `… still waiting (${formatDuration(event.elapsedMs)})`, 'dim');
      case 'step_end':
        if (this.#steps.delete(keyOf(event))) this.#screen.running--;
        return this.#end(step, event.step);
    }
  }

  #warnOnce(step: RunningStep | undefined, message: string): void {
    if (!this.#warnings.has(message)) this.#print(step, `! ${plainLine(message)}`, 'yellow');
    this.#warnings.add(message);
  }

  #start(event: StepEvent & { type: 'step_start' }): void {
    const { step: info, source } = event;
    const name = info.role ? `${info.role}: ${info.name}` : info.name;
    const groups = (info.groups ?? []).map(group => truncate(plainLine(group), MAX_LINE));
    // Programs and copies run for real, wherever the agent's answers come from.
    const mark = source === 'live' || isProgramStep(info.kind) ? '' : ` [${source}]`;
    const title = truncate(plainLine(name), MAX_LINE) + mark;
    const step = { title, groups, streamed: '', lastTextAt: -Infinity, unfinished: '', held: '' };
    this.#steps.set(keyOf(event), step);
    this.#screen.running++;
    this.#enter(step);
    this.#print(step, `▶ ${title}`, ['bold', 'magenta']);
  }

  #end(step: RunningStep | undefined, record: StepRecord): void {
    const { kind, value, error, status, durationMs, usage, corrections } = record;
    const facts = [formatDuration(durationMs)];
    if (usage && totalTokens(usage) > 0) facts.push(`${formatTokens(totalTokens(usage))} tokens`);
    if ((kind === 'exec' || kind === 'verify') && value)
      facts.push(`exit ${(value as Pick<ExecResult, 'exitCode'>).exitCode}`);
    if (corrections > 0) facts.push(plural(corrections, 'correction'));
    if (status === 'completed') return this.#print(step, `✓ done in ${facts.join(', ')}\n`, 'dim');
    this.#print(step, `✗ failed after ${facts.join(', ')}${error ? `: ${error.name}: ${error.message}` : ''}\n`, 'red');
  }

  #streamAnswer(step: RunningStep, piece: string, time: number): void {
    const text = step.unfinished + piece;
    step.unfinished = UNFINISHED.exec(text.slice(-TAIL))?.[0] ?? '';
    step.streamed = (step.streamed + piece).slice(-TAIL);
    step.lastTextAt = time;
    const ready = text.slice(0, text.length - step.unfinished.length);
    const shownNow = this.#screen.running > 1 ? ready.lastIndexOf('\n') + 1 : ready.length;
    step.held += ready.slice(0, shownNow);
    if (shownNow > 0) this.#showHeld(step);
    step.held += ready.slice(shownNow);
  }

  #showHeld(step: RunningStep): void {
    if (step.held === '') return;
    this.#turnTo(step);
    this.#screen.stream(step.held, this.#style('green'));
    step.held = '';
  }

  /** Not every agent streams, and what streamed may have been only remarks on the way. */
  #finishAnswer(step: RunningStep, answer: string): void {
    this.#showHeld(step);
    const shown = step.streamed.includes(answer.trim().slice(-MAX_LINE));
    if (!shown) this.#print(step, answer.trimEnd(), 'green');
    else if (this.#screen.speaker === step) this.#screen.endLine();
    step.unfinished = '';
  }

  #note(step: RunningStep | undefined, text: string, style: Style = 'yellow'): void {
    this.#print(step, truncate(plainLine(text.slice(0, 10 * MAX_LINE)), MAX_LINE), style);
  }

  #print(step: RunningStep | undefined, text: string, style: Style): void {
    if (step) this.#showHeld(step);
    this.#turnTo(step);
    this.#screen.print(text, this.#style(style));
  }

  /** When steps run side by side, says whose output follows. */
  #turnTo(step: RunningStep | undefined): void {
    if (!step || this.#screen.speaker === step) return;
    this.#enter(step);
    this.#screen.print(`▷ ${step.title}`, this.#style('magenta'));
  }

  #enter(step: RunningStep): void {
    this.#screen.speaker = step;
    this.#screen.moveTo(step.groups, this.#style('magenta'));
  }

  #style(style: Style): Style | undefined {
    return this.#color ? style : undefined;
  }
}

/** Flows that run side by side share a console, and each numbers its own steps. */
function keyOf({ runId, stepId }: StepEvent): string {
  return `${runId}/${stepId}`;
}

function frame(text: string): string {
  return `┌─ input\n│ ${plainText(text).trimEnd().replaceAll('\n', '\n│ ')}\n└─`;
}

function outcome({ refused, exitCode }: CommandRecord): string {
  if (refused) return 'refused';
  return exitCode === null ? 'unfinished' : `exit ${exitCode}`;
}

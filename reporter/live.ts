import stringWidth from 'string-width';
import type { Vitest } from 'vitest/node';
import type { StepEvent } from '../src/common/events.ts';
import type { FlowRef } from '../src/common/host.ts';
import type { Source, StepInfo } from '../src/common/steps.ts';
import { formatDuration, truncate } from '../src/common/text/format.ts';
import { plainLine } from '../src/common/text/plain.ts';
import { cutToWidth, pad, paint, type Style } from './columns.ts';
import { printsData } from './stdout.ts';
import { ANNOUNCE_MS, stepCost, stepPath, stepResult, stepTitle } from './step-line.ts';

/** Lines wait this long for others of their flow, so that quick flows print as one block. */
const BATCH_MS = 50;
const MARGIN_COLORS = ['cyan', 'magenta', 'blue', 'yellow', 'green'] as const;

/** One flow's part of the output. Flows run at once, so each line has its flow's name in the margin. */
interface FlowOutput {
  label: string;
  color: Style;
  /** The groups that its latest line was in. */
  path: string[];
  lines: string[];
}

interface Running {
  step: StepInfo;
  output: FlowOutput;
  announcement: NodeJS.Timeout;
}

/** Prints steps as they happen. Vitest's own reporters print a test only when it has ended. */
export class LiveSteps {
  readonly #logger: Vitest['logger'];
  readonly #enabled: boolean;
  readonly #outputs = new Map<string, FlowOutput>();
  readonly #running = new Map<string, Running>();
  readonly #waiting = new Set<FlowOutput>();
  #margin = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(vitest: Vitest) {
    this.#logger = vitest.logger;
    this.#enabled = !printsData(vitest);
  }

  say(message: string): void {
    if (this.#enabled) this.#logger.log(paint(` ${message}`, 'dim'));
  }

  handle(event: StepEvent, flow: FlowRef): void {
    if (!this.#enabled) return;
    const key = `${flow.id}/${event.stepId}`;
    if (event.type === 'step_start') {
      const announcement = setTimeout(() => this.#add(running, ['yellow', '◌'], '', 'running'), ANNOUNCE_MS);
      const running = { step: event.step, output: this.#outputOf(flow, event.source), announcement };
      this.#running.set(key, running);
      return;
    }
    const running = this.#running.get(key);
    if (!running) return;
    if (event.type === 'waiting') {
      this.#add(running, ['yellow', '◌'], '', `still running after ${formatDuration(event.elapsedMs)}`);
    } else if (event.type === 'retry') {
      this.#add(running, ['yellow', '↻'], '', `retrying: ${truncate(plainLine(event.message), 60)}`);
    } else if (event.type === 'step_end') {
      const { step } = event;
      clearTimeout(running.announcement);
      this.#running.delete(key);
      this.#add(running, step.status === 'failed' ? ['red', '×'] : ['green', '✓'], stepResult(step), stepCost(step));
    }
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const printed = [...this.#waiting].flatMap(({ label, color, lines }) => {
      const margin = paint(` ${pad({ text: label }, this.#margin)} │ `, color);
      return lines.splice(0).map(line => margin + line);
    });
    this.#waiting.clear();
    if (printed.length > 0) this.#logger.log(printed.join('\n'));
  }

  endRun(): void {
    this.flush();
    this.#outputs.clear();
  }

  #outputOf({ test, cell }: FlowRef, source: Source): FlowOutput {
    const key = JSON.stringify([test, cell, source]);
    let output = this.#outputs.get(key);
    if (output) return output;
    const { file = '', name = 'outside a test', variant } = test ?? {};
    const suffix = variant ? ` [${variant}]` : '';
    const room = Math.max(Math.floor(this.#width / 3) - suffix.length, 10);
    output = {
      label: cutToWidth(plainLine(name), room) + suffix,
      color: MARGIN_COLORS[this.#outputs.size % MARGIN_COLORS.length]!,
      path: [],
      lines: [paint(plainLine(file), 'dim') + (source === 'live' ? '' : paint(` (${source})`, 'yellow'))],
    };
    this.#outputs.set(key, output);
    this.#margin = Math.max(this.#margin, stringWidth(output.label));
    return output;
  }

  #add({ step, output }: Running, [color, mark]: [Style, string], result: string, note: string): void {
    const path = stepPath(step);
    const firstNew = path.findIndex((name, depth) => name !== output.path[depth]);
    for (let depth = firstNew; depth >= 0 && depth < path.length; depth++) {
      output.lines.push(`${'  '.repeat(depth)}${paint('▾', 'dim')} ${path[depth]}`);
    }
    output.path = path;

    const room = this.#width - this.#margin - 2 * path.length - note.length - 8;
    const value = result && truncate(result, Math.max(Math.floor(room / 2) - 3, 12));
    const title = truncate(stepTitle(step), Math.max(room - (value ? value.length + 3 : 0), 20));
    const outcome = value && ` ${paint('→', 'dim')} ${paint(value, 'bold')}`;
    output.lines.push(`${'  '.repeat(path.length)}${paint(mark, color)} ${title}${outcome} ${paint(note, 'dim')}`);
    this.#waiting.add(output);
    this.#timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  /** Only a terminal has a width to cut names to. */
  get #width(): number {
    return process.stdout.isTTY ? this.#logger.getColumns() : 240;
  }
}

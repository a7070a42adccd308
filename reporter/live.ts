import { styleText } from 'node:util';
import type { Vitest } from 'vitest/node';
import type { StepEvent } from '../src/shared/events.ts';
import type { FlowRef } from '../src/shared/host.ts';
import type { Source, StepInfo } from '../src/shared/steps.ts';
import { formatDuration, truncate } from '../src/shared/text/format.ts';
import { plainLine } from '../src/shared/text/plain.ts';
import { printsData } from './stdout.ts';
import { stepCost, stepPath, stepResult, stepTitle } from './step-line.ts';

/** Lines wait this long for others of their flow, so that quick flows print as one block. */
const BATCH_MS = 50;
/** A step that takes longer than this is announced before it ends. */
const ANNOUNCE_MS = 1000;
const MARGIN_COLORS = ['cyan', 'magenta', 'blue', 'yellow', 'green'] as const;

type Style = Parameters<typeof styleText>[0];

/** One flow's part of the output. Flows run at once, so each line has its flow's name in the margin. */
interface Column {
  label: string;
  color: Style;
  /** The groups that its latest line was in. */
  path: string[];
  lines: string[];
}

interface Running {
  step: StepInfo;
  column: Column;
  announcement: NodeJS.Timeout;
}

/** Prints steps as they happen. Vitest's own reporters print a test only when it has ended. */
export class LiveSteps {
  readonly #logger: Vitest['logger'];
  readonly #enabled: boolean;
  readonly #colored = styleText('red', 'x') !== 'x';
  readonly #columns = new Map<string, Column>();
  readonly #running = new Map<string, Running>();
  readonly #waiting = new Set<Column>();
  #margin = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(vitest: Vitest) {
    this.#logger = vitest.logger;
    this.#enabled = !printsData(vitest);
  }

  say(message: string): void {
    if (this.#enabled) this.#logger.log(this.#paint('dim', ` ${message}`));
  }

  handle(event: StepEvent, flow: FlowRef): void {
    if (!this.#enabled) return;
    const key = `${flow.id}/${event.stepId}`;
    if (event.type === 'step_start') {
      const announcement = setTimeout(() => this.#add(running, ['yellow', '◌'], '', 'running'), ANNOUNCE_MS);
      const running = { step: event.step, column: this.#columnOf(flow, event.source), announcement };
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
    const output = [...this.#waiting].flatMap(({ label, color, lines }) => {
      const margin = this.#paint(color, ` ${label.padEnd(this.#margin)} │ `);
      return lines.splice(0).map(line => margin + line);
    });
    this.#waiting.clear();
    if (output.length > 0) this.#logger.log(output.join('\n'));
  }

  endRun(): void {
    this.flush();
    this.#columns.clear();
  }

  #columnOf({ test, cell }: FlowRef, source: Source): Column {
    const key = JSON.stringify([test, cell, source]);
    let column = this.#columns.get(key);
    if (column) return column;
    const { file = '', name = 'outside a test', variant } = test ?? {};
    const suffix = variant ? ` [${variant}]` : '';
    const room = Math.max(Math.floor(this.#width / 3) - suffix.length, 10);
    column = {
      label: truncate(plainLine(name), room) + suffix,
      color: MARGIN_COLORS[this.#columns.size % MARGIN_COLORS.length]!,
      path: [],
      lines: [this.#paint('dim', plainLine(file)) + (source === 'live' ? '' : this.#paint('yellow', ` (${source})`))],
    };
    this.#columns.set(key, column);
    this.#margin = Math.max(this.#margin, column.label.length);
    return column;
  }

  #add({ step, column }: Running, [color, mark]: [Style, string], result: string, note: string): void {
    const path = stepPath(step);
    const firstNew = path.findIndex((name, depth) => name !== column.path[depth]);
    for (let depth = firstNew; depth >= 0 && depth < path.length; depth++) {
      column.lines.push(`${'  '.repeat(depth)}${this.#paint('dim', '▾')} ${path[depth]}`);
    }
    column.path = path;

    const room = this.#width - this.#margin - 2 * path.length - note.length - 8;
    const value = result && truncate(result, Math.max(Math.floor(room / 2) - 3, 12));
    const title = truncate(stepTitle(step), Math.max(room - (value ? value.length + 3 : 0), 20));
    const outcome = value && ` ${this.#paint('dim', '→')} ${this.#paint('bold', value)}`;
    column.lines.push(
      `${'  '.repeat(path.length)}${this.#paint(color, mark)} ${title}${outcome} ${this.#paint('dim', note)}`,
    );
    this.#waiting.add(column);
    this.#timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  /** A log has no edge, so names are cut only on a terminal. */
  get #width(): number {
    return process.stdout.isTTY ? this.#logger.getColumns() : 240;
  }

  #paint(style: Style, text: string): string {
    return this.#colored ? styleText(style, text, { validateStream: false }) : text;
  }
}

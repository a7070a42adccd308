import { setFlagsFromString } from 'node:v8';
import type { StepEvent } from '../src/common/events.ts';

const MUCH_TEXT = 20_000_000;
const MUCH_MEMORY = 600_000_000;

/**
 * Long texts pass through every thread, and V8 lets each thread's garbage grow to several times what it keeps. Once
 * that adds up, this has it collect sooner until the run ends, which about halves the memory and triples our CPU time.
 */
export class MemorySaver {
  #characters = 0;
  #isOn = false;

  handle(event: StepEvent): void {
    if (event.type !== 'step_end' || this.#isOn) return;
    const { prompt, text = '', diff = '', commands = [] } = event.step;
    this.#characters += commands.reduce(
      (sum, { output }) => sum + output.length,
      prompt.length + text.length + diff.length,
    );
    this.#isOn = this.#characters > MUCH_TEXT && process.memoryUsage.rss() > MUCH_MEMORY;
    if (this.#isOn) setFlagsFromString('--optimize-for-size');
  }

  endRun(): void {
    if (this.#isOn) setFlagsFromString('--no-optimize-for-size');
    this.#isOn = false;
    this.#characters = 0;
  }
}

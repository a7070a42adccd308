import { AgentProcessError, type AgentTaskFlowError, ProtocolError } from '../common/errors.ts';
import type { DriverEvent } from '../common/events.ts';
import { isPlainObject, tryParseJson } from '../common/json.ts';
import type { Launcher, Program } from '../common/launcher.ts';
import { plainText } from '../common/text/plain.ts';
import { abridge } from './abridge.ts';
import { Child, type ChildEnd } from './child.ts';
import { directLauncher } from './direct.ts';
import { AGENT_VARIABLE } from './env.ts';
import { EXIT_GRACE_MS, MAX_LINE_BYTES, MAX_LOGGED_CHARS, MAX_STDERR_LINE_BYTES, STDERR_TAIL_CHARS } from './limits.ts';
import { LineSplitter } from './lines.ts';

export interface AgentProcessOptions<Message> extends Program {
  /** Gives the launcher, and gets the raw events and a touch for each chunk of output. A `DriverHost` fits. */
  host: { launcher?: Launcher; emit(event: Extract<DriverEvent, { type: 'raw' }>): void; touch(): void };
  /**
   * Gets each JSON object, and its form for the log. Other lines are logged and skipped.
   * A throw ends the process with a `ProtocolError`.
   */
  onMessage(message: Message, logged: unknown): void;
  /** Called once, when no more messages will come, after `close()` too. */
  onEnd(error: AgentTaskFlowError): void;
  /** Picks what stays out of the raw log, such as the deltas of a stream, across which a secret may be split. */
  isUnlogged?(message: Message): boolean;
}

/** An agent's CLI that speaks one JSON object per line. The constructor starts it; failures go to `onEnd`. */
export class AgentProcess<Message = Record<string, unknown>> {
  readonly #options: AgentProcessOptions<Message>;
  readonly #child: Child;
  #stderr = '';
  #error: AgentTaskFlowError | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: AgentProcessOptions<Message>) {
    this.#options = options;
    const stdout = new LineSplitter({
      onLine: line => this.#receive(line),
      onOverflow: () => this.#abandon(`wrote a line of more than ${MAX_LINE_BYTES / 2 ** 20} MiB, which is the limit`),
    });
    const stderr = new LineSplitter(
      { onLine: line => this.#logStderr(line), onOverflow: () => this.#logStderr('(a very long line was left out)') },
      MAX_STDERR_LINE_BYTES,
    );
    const readInto = (lines: LineSplitter) => (chunk: Buffer) => {
      options.host.touch();
      lines.write(chunk);
    };
    this.#child = new Child({
      launcher: options.host.launcher ?? directLauncher,
      argv: options.argv,
      cwd: options.cwd,
      env: { ...options.env, [AGENT_VARIABLE]: '1' },
      onStdout: readInto(stdout),
      onStderr: readInto(stderr),
    });
    void this.#child.ended.then(end => {
      stdout.end();
      stderr.end();
      this.#end(this.#describe(end));
    });
  }

  /** Absent when the command could not be started. */
  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** What `onEnd` was given, once it has been called. */
  get error(): AgentTaskFlowError | undefined {
    return this.#error;
  }

  /** Never throws, and does nothing once the process has ended. */
  send(message: object): void {
    if (this.#error) return;
    this.#options.host.emit({ type: 'raw', direction: 'sent', message });
    this.#child.write(`${JSON.stringify(message)}\n`);
  }

  /** Whether the process keeps this thread alive, as it does at first. */
  keepAlive(on: boolean): void {
    this.#child.keepAlive(on);
  }

  /** Ends the process and all that it started. Unless it is `busy`, it first has a moment to exit by itself. */
  close({ busy = false } = {}): Promise<void> {
    this.#closing ??= this.#child.stop(busy ? 0 : EXIT_GRACE_MS);
    this.#end(new AgentProcessError(`${this.#name} was closed.`));
    return this.#closing;
  }

  get #name(): string {
    return `"${this.#options.argv[0]}"`;
  }

  #receive(line: string): void {
    if (this.#error) return;
    const parsed = tryParseJson(line);
    const message = isPlainObject(parsed) ? (parsed as Message) : undefined;
    try {
      // A delta that was cut short is a fragment too.
      const whole = message ?? (line.startsWith('{') ? `(${line.length} characters of broken JSON)` : line);
      const logged = line.length > MAX_LOGGED_CHARS ? abridge(whole) : whole;
      if (!message || !this.#options.isUnlogged?.(message)) {
        this.#options.host.emit({ type: 'raw', direction: 'received', message: logged });
      }
      if (message) this.#options.onMessage(message, logged);
    } catch (error) {
      this.#abandon(`sent a message that its protocol doesn't allow (${(error as Error).message})`);
    }
  }

  #logStderr(line: string): void {
    if (this.#error) return;
    this.#options.host.emit({ type: 'raw', direction: 'stderr', message: line });
    const text = `${this.#stderr}${line}\n`;
    // Cut between words, since the remainder of a secret would escape masking.
    this.#stderr = text.length > STDERR_TAIL_CHARS ? text.slice(-STDERR_TAIL_CHARS).replace(/^\S*/, '…') : text;
  }

  #abandon(fault: string): void {
    this.#end(new ProtocolError(`${this.#name} ${fault}. The step's events.jsonl shows what came before.`));
    void this.close({ busy: true });
  }

  #end(error: AgentTaskFlowError): void {
    if (this.#error) return;
    this.#error = error;
    this.#options.onEnd(error);
  }

  #describe(end: ChildEnd): AgentProcessError {
    switch (end.type) {
      case 'no-folder':
        return new AgentProcessError(
          `The agent's working folder ${this.#options.cwd} does not exist. Create it, or change the cwd option.`,
        );
      case 'no-command':
        return new AgentProcessError(
          `The command ${this.#name} was not found. Install it, or give its path in the command option. ` +
            'A string given to flow() is a command, never a title: for a title, pass { name }.',
          { missing: true },
        );
      case 'no-start':
        return new AgentProcessError(
          `The command ${this.#name} could not be started (${end.reason}). Check that it is an executable file.`,
          { missing: true },
        );
      case 'exit': {
        const { exitCode, signal } = end;
        const stderr = plainText(this.#stderr).trim();
        const how = signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
        const said = stderr ? `Its last output on stderr:\n${stderr}` : 'It wrote nothing to stderr.';
        return new AgentProcessError(
          [`${this.#name} ${how}. ${said}`, this.#options.host.launcher?.explain(stderr)].filter(Boolean).join('\n'),
          { exitCode, signal, stderr },
        );
      }
    }
  }
}

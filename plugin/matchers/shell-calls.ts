// Finds the calls in a shell script, and where their words are. It never fails: what it can't read stays a word.

export type Span = readonly [start: number, end: number];

export interface Word {
  /** As written, with its quotes. */
  source: string;
  start: number;
  /** Its literal text, which is all but its command substitutions. */
  spans: Span[];
}

export interface ShellCall {
  /** Without redirections. */
  words: Word[];
  /** Here-documents and here-strings. */
  inputs: Word[];
  /** Where its output is redirected to. */
  outputs: Word[];
  /** It follows a `|`. */
  isPiped: boolean;
}

interface HereDocument {
  call: ShellCall;
  delimiter: string;
  isQuoted: boolean;
}

const MAX_DEPTH = 50;
const BLANK = /(?:[ \t\r]|\\\n)+/y;
const COMMENT = /#[^\n]*/y;
const HERE_STRING = /<<<[ \t]*/y;
const HERE_DOCUMENT = /<<-?[ \t]*(['"\\]?)([^\s'";&|()<>]+)['"]?/y;
const REDIRECTION = /(?:\d*[<>]+[&|]?|&>>?)(?!\()[ \t]*/y;
const PIPE = /(?<!\|)\|(?!\|)&?/y;
const SUBSHELL = /[<>]?\(/y;
const SUBSTITUTION = /\$\(|`/y;
const PLAIN = /[^\s;&|()<>'"`$\\]+|\$'(?:[^'\\]|\\.)*'|'[^']*'|\\.|\$/sy;
const DOUBLE_QUOTED = /[^"`$\\]+|\\.|\$/sy;
const DOCUMENT_TEXT = /[^`$\\]+|\\.|\$/sy;

/** Reads a script, or the part of it from `start` to `end`. */
export class ShellScript {
  readonly calls: ShellCall[] = [];
  readonly comments: Span[] = [];
  #text: string;
  #at: number;
  #depth = 0;
  #documents: HereDocument[] = [];

  constructor(text: string, start = 0, end = text.length) {
    this.#text = text.slice(0, end);
    this.#at = start;
    this.#readCalls();
  }

  #readCalls(closer?: string): void {
    if (this.#depth === MAX_DEPTH) return;
    this.#depth++;
    let call = this.#newCall();
    while (this.#at < this.#text.length && this.#text[this.#at] !== closer) {
      const start = this.#at;
      let document, redirection;
      if (this.#take(BLANK)) continue;
      if (this.#take(COMMENT)) this.comments.push([start, this.#at]);
      else if (this.#take(HERE_STRING)) call.inputs.push(this.#readWord(closer));
      else if ((document = this.#take(HERE_DOCUMENT))) {
        this.#documents.push({ call, delimiter: document[2]!, isQuoted: document[1] !== '' });
      } else if (this.#take(SUBSHELL)) this.#readCalls(')');
      else if ((redirection = this.#take(REDIRECTION))) {
        const target = this.#readWord(closer);
        if (redirection[0].includes('>')) call.outputs.push(target);
      } else if (this.#take(PIPE)) call = this.#newCall(true);
      else {
        const word = this.#readWord(closer);
        if (word.source) call.words.push(word);
        else {
          if (this.#text[this.#at++] === '\n') for (const each of this.#documents.splice(0)) this.#readDocument(each);
          call = this.#newCall();
        }
      }
    }
    this.#at++;
    this.#depth--;
  }

  #readWord(closer: string | undefined): Word {
    let isQuoted = false;
    return this.#readText(closer, () => {
      if (!this.#take(/"/y)) return this.#take(isQuoted ? DOUBLE_QUOTED : PLAIN);
      isQuoted = !isQuoted;
      return true;
    });
  }

  /** Reads for as long as `takeLiteral` finds text, or a command substitution follows. */
  #readText(closer: string | undefined, takeLiteral: () => unknown): Word {
    const start = this.#at;
    const spans: Span[] = [];
    let from = start;
    while (!(closer === '`' && this.#text[this.#at] === '`')) {
      const end = this.#at;
      const opener = this.#take(SUBSTITUTION)?.[0];
      if (opener) {
        spans.push([from, end]);
        this.#readCalls(opener === '`' ? '`' : ')');
        from = this.#at;
      } else if (!takeLiteral()) break;
    }
    return { source: this.#text.slice(start, this.#at), start, spans: [...spans, [from, this.#at]] };
  }

  #readDocument({ call, delimiter, isQuoted }: HereDocument): void {
    const script = this.#text;
    const lastLine = new RegExp(String.raw`^\t*${delimiter.replace(/\W/g, '\\$&')}$`, 'gm');
    lastLine.lastIndex = this.#at;
    const found = lastLine.exec(script);
    // Without an end it was something else, such as a shift in arithmetic.
    if (!found) return;
    this.#text = script.slice(0, found.index);
    const whole: Word = { source: this.#text.slice(this.#at), start: this.#at, spans: [[this.#at, found.index]] };
    call.inputs.push(isQuoted ? whole : this.#readText(undefined, () => this.#take(DOCUMENT_TEXT)));
    this.#text = script;
    this.#at = lastLine.lastIndex;
  }

  #newCall(isPiped = false): ShellCall {
    const call: ShellCall = { words: [], inputs: [], outputs: [], isPiped };
    this.calls.push(call);
    return call;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }
}

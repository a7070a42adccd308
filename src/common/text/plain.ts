import { stripVTControlCharacters } from 'node:util';

// Control characters but tab and line feed, marks that reorder text, and the two characters that XML forbids.
// oxlint-disable-next-line no-control-regex
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;

// GitHub Actions runs a log line that starts with `::` or holds `##[`.
const WORKFLOW_COMMAND = /^[^\S\n]*:(?=:)|##(?=\[)/gm;

/** Text from a user or an agent, made harmless to a terminal, a CI log or an XML file. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '').replace(WORKFLOW_COMMAND, '$& ');
}

/** The same, on one line. */
export function plainLine(text: string): string {
  return plainText(text).replace(/\s+/g, ' ').trim();
}

/** A line of a judge's transcript that holds, as JSON, what `step.exec` printed. */
const PROGRAM_LINE = /^\{"run":.*$/gm;
const COLOR = /(?<!\\)\\u001b\[[\d;]*m/g;
const DURATION = /(?<![\d.])\d[\d.]* ?(?:[mµn]?s|seconds)\b|(?<=duration_ms:? )[\d.]+|(?<=Start at +)[\d:]+/g;
/** Vitest says where the time went, with the largest share first. */
const SHARES = /(?<=Duration +\{\{time\}\}) \((?:[a-z]+ (?:\d+%|\{\{time\}\})(?:, )?)+\)/g;
/** A step's `changes` and `diff` follow from its recorded edits, but versions of this package list them differently. */
const EDITS = /,"changes":\[.*?(?=,"status":)/g;

/** A judge's prompt without what may differ for the same work, such as programs' times and the colors that CI switches on. */
export function withoutRunNoise(prompt: string): string {
  return prompt
    .replace(EDITS, '')
    .replace(PROGRAM_LINE, line => line.replace(COLOR, '').replace(DURATION, '{{time}}').replace(SHARES, ''));
}

// A record names its answer and its commands' output twice. Within a thread that is free, but a message copies each.
import type { StepRecord } from '../common/steps.ts';

/** A record of an agent's step without the texts that it repeats. `unpackRecord` puts them back. */
export function packRecord(record: StepRecord): StepRecord {
  const outputs = outputsOf(record);
  const tools = record.tools?.map(tool => (outputs.has(tool.id) ? { ...tool, result: undefined } : tool));
  return { ...record, text: undefined, ...(tools && { tools }) };
}

export function unpackRecord(record: StepRecord): void {
  record.text = record.attempts.findLast(({ output }) => output !== undefined)?.output;
  const outputs = outputsOf(record);
  for (const tool of record.tools ?? []) if (outputs.has(tool.id)) tool.result = outputs.get(tool.id);
}

function outputsOf({ commands = [] }: StepRecord): Map<string | undefined, string> {
  return new Map(commands.flatMap(({ id, output }) => (id === undefined ? [] : [[id, output] as const])));
}

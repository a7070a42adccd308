import { basename, dirname } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import type { EvidenceEvent } from '../../common/events.ts';
import type { EvidenceGap } from '../../common/steps.ts';
import type { Overrides, Request, Skill, SkillsResponse } from './protocol.ts';

const INLINED = /^<skill>\n<name>(.+)<\/name>\n<path>(.+)<\/path>/;
const FRONT_MATTER = /^\uFEFF?---\r?\n.*?\n---/s;
/** A model may read only the start of a long skill, but a search for a word doesn't show this much. */
const OPENING_LINES = 20;

/** The skills that a thread must not see. A workspace's skill wins over an installed one of its name. */
export function unwantedSkills({ instructionFiles, inWorkspace }: Launch, { data = [] }: SkillsResponse): Skill[] {
  const skills = data.flatMap(entry => entry.skills);
  const own = new Set(skills.filter(({ scope }) => inWorkspace && scope === 'repo').map(({ name }) => name));
  return skills.filter(({ scope, name }) => {
    if (instructionFiles === 'none' || scope === 'repo') return instructionFiles === 'none';
    return own.has(name) || (instructionFiles === 'project' && scope !== 'system');
  });
}

export function instructionOverrides({ instructionFiles }: Launch, unwanted: Skill[]): Overrides {
  // An unlisted skill would still be inlined for a `$name` in a prompt, so each is turned off.
  const skills = unwanted.length > 0 && { 'skills.config': unwanted.map(({ path }) => ({ path, enabled: false })) };
  return {
    ...skills,
    ...(instructionFiles === 'none' && { 'skills.include_instructions': false, project_doc_max_bytes: 0 }),
  };
}

export function skillGaps({ instructionFiles }: Launch, { data = [] }: SkillsResponse): EvidenceGap[] {
  const errors = instructionFiles === 'none' ? [] : data.flatMap(entry => entry.errors ?? []);
  return errors.map(({ path, message }) => ({
    of: 'skills',
    name: basename(dirname(path)),
    reason: `Codex did not load the skill ${path}: ${message}`,
  }));
}

/**
 * Finds the skills that reached the model in one turn. Codex has no tool for them: it inlines one that the prompt
 * names, and the model reads any other with a command of its choice.
 */
export class SkillWatch {
  readonly #emit: (event: EvidenceEvent) => void;
  readonly #reads: { call: string; output: string }[] = [];

  constructor(emit: (event: EvidenceEvent) => void) {
    this.#emit = emit;
  }

  onUserText(text: string): void {
    const [, name, path] = INLINED.exec(text) ?? [];
    if (name) this.#emit({ type: 'skill', name, path });
  }

  onToolOutput(call: string, output: string): void {
    if (/skill/i.test(call) || output.includes('description:')) this.#reads.push({ call, output });
  }

  /** Codex reads the files, since it may run elsewhere. */
  async finish(listSkills: () => Promise<Skill[]>, request: Request): Promise<void> {
    if (this.#reads.length === 0) return;
    for (const { name, path } of await listSkills()) {
      const folder = basename(dirname(path));
      const reads = this.#reads.filter(({ call, output }) => call.includes(folder) || output.includes(name));
      if (reads.length === 0) continue;
      const { dataBase64 } = await request<{ dataBase64: string }>('fs/readFile', { path });
      const opening = openingOf(Buffer.from(dataBase64, 'base64').toString());
      // JavaScript prints a result as JSON.
      const isShown = (line: string): boolean =>
        reads.some(({ output }) => output.includes(line) || output.includes(JSON.stringify(line).slice(1, -1)));
      if (opening.every(isShown)) this.#emit({ type: 'skill', name, path });
    }
  }
}

function openingOf(skill: string): string[] {
  const instructions = skill.replace(FRONT_MATTER, '').trim() || skill;
  const lines = instructions.split('\n').map(line => line.trim());
  return lines.filter(Boolean).slice(0, OPENING_LINES);
}

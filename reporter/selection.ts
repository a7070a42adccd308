// Which flow files a run set out to cover. Each shard leaves this in its blob, so that the merge can tell what is missing.
import type { TestModule, TestSpecification, Vitest } from 'vitest/node';
import type { Problem } from '../src/results/report/model.ts';
import { relativePath } from '../src/common/paths.ts';
import { plural } from '../src/common/text/format.ts';
import { cellOf } from './projects.ts';
import { hidesFiles, specificationsOfAllShards } from './vitest-internals/filters.ts';

interface FlowFile {
  file: string;
  cell: string;
}

export interface Selection {
  /** Of all shards together. */
  files: FlowFile[];
  /** The cells from which no filter took anything. */
  unfiltered: string[];
  /** The run was cancelled. Vitest marks what was left as skipped, which a merge would take for a pass. */
  stopped?: boolean;
}

export async function readSelection(vitest: Vitest, running: readonly TestSpecification[]): Promise<Selection> {
  const files = toFlowFiles(vitest.config.shard ? await specificationsOfAllShards(vitest) : running);
  if (files.length === 0 || vitest.getGlobalTestNamePattern() || hidesFiles(vitest)) return { files, unfiltered: [] };
  const leftOut = cellsOf(without(toFlowFiles(await vitest.globTestSpecifications()), files));
  return { files, unfiltered: cellsOf(files).filter(cell => !leftOut.includes(cell)) };
}

/** A module's meta is the only place in a blob that is ours to write. */
export function stampSelection(testModule: TestModule, selection: Selection): void {
  Object.assign(testModule.meta(), { flowSelection: selection });
}

/** What the merged shards set out to cover together. A cell of the matrix from which no blob came is expected in full. */
export async function mergeSelections(vitest: Vitest, modules: readonly TestModule[]): Promise<Selection> {
  const stamps = modules.flatMap(module => (module.meta() as { flowSelection?: Selection }).flowSelection ?? []);
  const selections = [...new Set(stamps)];
  const files = [...selections.flatMap(selection => selection.files), ...ranFiles(modules)];
  if (files.length === 0) return { files, unfiltered: [] };

  const cells = cellsOf(files);
  const absent = toFlowFiles(await vitest.globTestSpecifications()).filter(({ cell }) => !cells.includes(cell));
  return {
    files: [...new Map([...files, ...absent].map(file => [keyOf(file), file])).values()],
    unfiltered: [...new Set(selections.flatMap(selection => selection.unfiltered))],
    stopped: selections.some(selection => selection.stopped),
  };
}

/** The selected files of which there is no result. */
export function missingFiles(selection: Selection, modules: readonly TestModule[]): FlowFile[] {
  return without(selection.files, ranFiles(modules));
}

/** A lost blob hides its failures. So does one that another blob with the same files is laid over. */
export function checkShards(selection: Selection, modules: readonly TestModule[]): Problem[] {
  const missing = missingFiles(selection, modules);
  const copies = [...Map.groupBy(modules, module => module.id).values()];
  const repeated = ranFiles(copies.flatMap(([, second]) => second ?? []));
  const problems: Problem[] = [];
  if (missing.length > 0) {
    const advice = 'Merge the blobs of every shard and cell, or name the cells that ran with --project.';
    problems.push({ message: `A shard is missing: no blob report holds ${describeFiles(missing)}. ${advice}` });
  }
  if (selection.stopped) problems.push({ message: 'A shard was stopped before its end. Run it again.' });
  if (repeated.length > 0) {
    const advice = 'Remove the blobs of earlier runs from the folder.';
    problems.push({ message: `More than one blob report holds ${describeFiles(repeated)}. ${advice}` });
  }
  return problems;
}

function describeFiles(files: readonly FlowFile[]): string {
  const examples = files.slice(0, 5).map(({ file, cell }) => `${file} [${cell}]`);
  return `${plural(files.length, 'flow file')}, such as ${examples.join(', ')}`;
}

function toFlowFiles(specifications: readonly TestSpecification[]): FlowFile[] {
  return specifications.flatMap(({ project, moduleId }) => {
    const cell = cellOf(project);
    return cell === undefined ? [] : { file: relativePath(project.config.root, moduleId), cell };
  });
}

function ranFiles(modules: readonly TestModule[]): FlowFile[] {
  return modules.flatMap(({ project, relativeModuleId }) => {
    const cell = cellOf(project);
    return cell === undefined ? [] : { file: relativeModuleId, cell };
  });
}

function without(files: readonly FlowFile[], others: readonly FlowFile[]): FlowFile[] {
  const keys = new Set(others.map(keyOf));
  return files.filter(file => !keys.has(keyOf(file)));
}

function cellsOf(files: readonly FlowFile[]): string[] {
  return [...new Set(files.map(file => file.cell))];
}

function keyOf({ file, cell }: FlowFile): string {
  return `${cell}\0${file}`;
}

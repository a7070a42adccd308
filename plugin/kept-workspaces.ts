import { hash } from 'node:crypto';
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { removeTreeAsync } from '../src/common/files.ts';
import type { FlowRef } from '../src/common/host.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER, readIfPresent } from '../src/store/files.ts';
import { hideFromGit, isGeneratedId } from '../src/store/folders.ts';
import { summarize } from '../src/store/inventory.ts';
import { isOfOtherProject } from '../src/store/temp-folders.ts';
import { findRoot } from '../src/workspace/folders.ts';

const MAX_PER_FLOW = 3;

export interface KeepRequest {
  flow: Omit<FlowRef, 'id'>;
  runDir: string;
  /** The run has closed, and kept it already. */
  isKept?: boolean;
}

/** Bounds the workspaces that failures keep: a few for each flow, which replace those of the flow's earlier runs. */
export class WorkspaceLimit {
  readonly #runsOf = new Map<string, Set<string>>();
  readonly #inBackground: (removal: Promise<unknown>) => void;

  constructor(inBackground: (removal: Promise<unknown>) => void) {
    this.#inBackground = inBackground;
  }

  /** Says whether the run may keep its workspace. A run that the user named always may. */
  admit({ flow, runDir, isKept }: KeepRequest): boolean {
    if (!isGeneratedId(basename(runDir))) return true;
    const folder = join(dirname(runDir), '.kept');
    const list = join(
      folder,
      hash('sha256', JSON.stringify([flow.test?.file, flow.test?.name, flow.cell])).slice(0, 16),
    );
    const runs = this.#runsOf.get(list) ?? new Set();
    if (runs.has(runDir)) return true;
    if (runs.size >= MAX_PER_FLOW && !isKept) return false;
    this.#runsOf.set(list, runs.add(runDir));
    try {
      if (runs.size === 1) this.#removeEarlier(list);
      if (mkdirSync(folder, { recursive: true, ...PRIVATE_FOLDER })) hideFromGit(folder);
      appendFileSync(list, `${basename(runDir)}\n`, PRIVATE_FILE);
    } catch {
      // The run's own logs report a disk that can't be written, and `atf clean` still finds the workspace.
    }
    return true;
  }

  #removeEarlier(list: string): void {
    const runs = (readIfPresent(list)?.split('\n') ?? []).filter(isGeneratedId);
    const stateDir = dirname(dirname(list));
    for (const run of runs.map(id => summarize(join(stateDir, id)))) {
      const dirs = run && run.status !== 'locked' ? Object.values(run.workspaces) : [];
      for (const root of dirs.flatMap(dir => findRoot(dir) ?? [])) {
        if (!isOfOtherProject(root, stateDir)) this.#inBackground(removeTreeAsync(root));
      }
    }
    rmSync(list, { force: true });
  }
}

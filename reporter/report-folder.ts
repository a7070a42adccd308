import { copyFileSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { REPORT_FILES } from '../src/results/report/read.ts';
import { hideFromGit, prepareStateDir } from '../src/store/folders.ts';
import { isGone } from '../src/store/lock.ts';

const NAMES = Object.values(REPORT_FILES);

/**
 * Where one run's reports go. They are written in a folder of the run's own, and then moved to `stateDir`, so a reader
 * never finds half a file. When runs overlap in a project, each also keeps its own folder.
 */
export class ReportFolder {
  readonly #stateDir: string;
  readonly #parent: string;
  readonly #own: string;

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
    this.#parent = join(stateDir, '.reports');
    this.#own = join(this.#parent, `${process.pid}-${Date.now()}`);
  }

  /** Removes earlier runs' reports, so that after a crash nobody takes them for this run's. */
  begin(): void {
    try {
      for (const name of NAMES) rmSync(join(this.#stateDir, name), { force: true });
      this.#makeOwn();
      for (const other of this.#others()) {
        const pid = Number.parseInt(other);
        if (pid === process.pid || isGone(pid)) rmSync(join(this.#parent, other), { recursive: true, force: true });
      }
    } catch {
      // The flows can run all the same. `save` meets the same fault, and reports it.
    }
  }

  /** Gives the folder in which this run's reports are sure to stay. */
  save(write: (dir: string) => void): { dir: string; overlapped: boolean } {
    let overlapped = false;
    try {
      this.#makeOwn();
      write(this.#own);
      overlapped = this.#others().length > 0;
      for (const name of NAMES) {
        const file = join(this.#own, name);
        if (overlapped) copyFileSync(file, `${file}.latest`);
        renameSync(overlapped ? `${file}.latest` : file, join(this.#stateDir, name));
      }
    } finally {
      if (overlapped) hideFromGit(this.#own);
      else this.discard();
    }
    return { dir: overlapped ? this.#own : this.#stateDir, overlapped };
  }

  discard(): void {
    try {
      rmSync(this.#own, { recursive: true, force: true });
      rmdirSync(this.#parent);
    } catch {
      // Another run's folder is in it, or it was never made.
    }
  }

  #makeOwn(): void {
    prepareStateDir(this.#stateDir);
    mkdirSync(this.#own, { recursive: true });
  }

  #others(): string[] {
    return readdirSync(this.#parent).filter(name => /^\d+-\d+$/.test(name) && name !== basename(this.#own));
  }
}

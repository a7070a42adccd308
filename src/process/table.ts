import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { orUndefined } from '../common/error-data.ts';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** Tells this process from a later one with the same id. */
  startedAt: string;
  /** The processor time that it has used, in a unit of the system's own. */
  cpu?: string;
  /** It is computing, or waiting for a processor or a disk. */
  isRunning: boolean;
  /** The environment that it started with, as one text. Absent for a moment, while it loads a new program. */
  environment: string | undefined;
}

/** The machine's living processes. Those that are older than this one may be left out. */
export function listProcesses(): ProcessEntry[] {
  return process.platform === 'linux' ? listFromProc() : listFromPs();
}

const MAX_LISTINGS = 5;
/** Too short for the ids to come round again. */
const REMEMBER_MS = 1000;
const KERNEL_THREAD = 0x200000;

let ownStart: number | undefined;
let ruledOut = { pids: new Set<string>(), until: 0 };

function listFromProc(): ProcessEntry[] {
  if (performance.now() > ruledOut.until) ruledOut = { pids: new Set(), until: performance.now() + REMEMBER_MS };
  const entries: ProcessEntry[] = [];
  const seen = new Set<string>();
  // A daemon forks and exits while we read, so look again until nobody is new.
  for (let listings = 0; listings < MAX_LISTINGS; listings++) {
    const pids = readdirSync('/proc').filter(name => /^\d/.test(name) && !seen.has(name) && !ruledOut.pids.has(name));
    if (pids.length === 0) break;
    for (const pid of pids) {
      seen.add(pid);
      const entry = readEntry(pid);
      if (entry) entries.push(entry);
      else ruledOut.pids.add(pid);
    }
  }
  return entries;
}

function readEntry(pid: string): ProcessEntry | undefined {
  ownStart ??= readStat('self')?.startedAt ?? 0;
  const stat = readStat(pid);
  if (!stat?.isLiving || stat.startedAt < ownStart) return undefined;
  const environment =
    readProcFile(pid, 'environ') || (readStat(pid)?.isLoading ? undefined : readProcFile(pid, 'environ'));
  const { parent, group, cpu, isRunning } = stat;
  return { pid: Number(pid), parent, group, cpu, isRunning, startedAt: String(stat.startedAt), environment };
}

function readStat(pid: string) {
  const text = readProcFile(pid, 'stat');
  if (!text) return undefined;
  // The fields follow the program's name, which may itself hold spaces and brackets. proc(5) counts them from 3.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    isLiving: fields[0] !== 'Z' && fields[0] !== 'X' && (field(9) & KERNEL_THREAD) === 0,
    isRunning: fields[0] === 'R' || fields[0] === 'D',
    cpu: String(field(14) + field(15)),
    isLoading: field(26) === 0,
    parent: field(4),
    group: field(5),
    startedAt: field(22),
  };
}

export function readProcFile(pid: string, name: string): string {
  // The process may have just ended, or belong to another user.
  return orUndefined(() => readFileSync(`/proc/${pid}/${name}`, 'utf8')) ?? '';
}

function listFromPs(): ProcessEntry[] {
  const withEnvironment = process.platform === 'darwin' ? '-E' : '-e';
  const args = ['-axww', withEnvironment, '-o', 'pid=,ppid=,pgid=,state=,lstart=,command='];
  return parsePs(execFileSync('/bin/ps', args, { encoding: 'utf8', env: { LC_ALL: 'C' }, maxBuffer: Infinity }));
}

export function parsePs(output: string): ProcessEntry[] {
  const rows = output.matchAll(/^ *(\d+) +(\d+) +(\d+) +([^Z\s])\S* +(\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}) +(.*)$/gm);
  return Array.from(rows, ([, pid, parent, group, state, startedAt = '', environment]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    startedAt,
    isRunning: state === 'R' || state === 'U',
    environment,
  }));
}

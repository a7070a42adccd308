import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync } from 'node:fs';
import { orUndefined } from '../common/error-data.ts';
import { readProcFile } from './table.ts';

const LISTEN = '0A';

/** The TCP ports on which each of `pids` listens. Those that listen on none are left out. */
export function listeningPorts(pids: readonly number[]): Map<number, number[]> {
  if (pids.length === 0) return new Map();
  const pairs = process.platform === 'linux' ? fromProc(pids) : fromLsof(pids);
  const byProcess = Map.groupBy(pairs, ([pid]) => pid);
  return new Map([...byProcess].map(([pid, own]) => [pid, own.map(([, port]) => port)]));
}

/** Whether a port is one that somebody chose, as opposed to one that the system hands out for port 0. */
export function isFixedPort(port: number): boolean {
  const [low = 49_152, high = 65_535] = readProcFile('sys', 'net/ipv4/ip_local_port_range').match(/\d+/g) ?? [];
  return port < Number(low) || port > Number(high);
}

function fromProc(pids: readonly number[]): [pid: number, port: number][] {
  const networks = new Map<string, Map<string, number>>();
  return pids.flatMap(pid => {
    const sockets = socketsOf(pid);
    if (sockets.length === 0) return [];
    const network = linkTarget(`/proc/${pid}/ns/net`);
    if (!networks.has(network)) networks.set(network, listenersSeenBy(pid));
    return sockets
      .flatMap(socket => networks.get(network)!.get(socket) ?? [])
      .map((port): [number, number] => [pid, port]);
  });
}

/** The port of each listening socket in the network of the process `pid`. */
export function listenersSeenBy(pid: number): Map<string, number> {
  return listenersIn(['tcp', 'tcp6'].map(name => readProcFile(String(pid), `net/${name}`)).join(''));
}

/** `table` is the text of /proc/net/tcp. */
export function listenersIn(table: string): Map<string, number> {
  const rows = table
    .split('\n')
    .map(line => line.trim().split(/ +/))
    .filter(fields => fields[3] === LISTEN);
  return new Map(rows.map(fields => [`socket:[${fields[9]}]`, Number.parseInt(fields[1]!.slice(-4), 16)]));
}

function socketsOf(pid: number): string[] {
  const descriptors = orUndefined(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return descriptors.map(fd => linkTarget(`/proc/${pid}/fd/${fd}`)).filter(target => target.startsWith('socket:'));
}

function linkTarget(path: string): string {
  return orUndefined(() => readlinkSync(path)) ?? '';
}

function fromLsof(pids: readonly number[]): [pid: number, port: number][] {
  // It exits with 1 when nothing listens.
  const listed = orUndefined(() =>
    execFileSync('/usr/sbin/lsof', ['-nP', '-iTCP', '-sTCP:LISTEN', '-Fpn'], { encoding: 'utf8' }),
  );
  return (listed ?? '').split(/^p/m).flatMap(text => {
    const pid = Number.parseInt(text, 10);
    return pids.includes(pid)
      ? Array.from(text.matchAll(/^n.*:(\d+)$/gm), ([, port]): [number, number] => [pid, Number(port)])
      : [];
  });
}

import type { Rule } from './view.ts';

export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

// The last rule that matches holds. Opening an app, asking one to act or starting a launchd job would run code outside.
const BASE = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/(tty|dtracehelper)"))
(deny lsopen appleevent-send job-creation)
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`;

/** The start of a command line for macOS. Paths are parameters, so that none can be read as part of the profile. */
export function seatbelt(rules: readonly Rule[]): string[] {
  const lines = rules.map(({ access }, index) => {
    const path = `(subpath (param "PATH${index}"))`;
    // Names and sizes stay visible, or no path through a hidden folder could be resolved.
    if (access === 'hide') return `(deny file-read-data file-write* ${path})`;
    if (access === 'read') return `(allow file-read-data ${path}) (deny file-write* ${path})`;
    return `(allow file-read-data file-write* ${path}) (allow network-outbound (remote unix-socket ${path}))`;
  });
  const parameters = rules.map(({ path }, index) => `-DPATH${index}=${path}`);
  return [SANDBOX_EXEC, '-p', [BASE, ...lines].join('\n'), ...parameters, '--'];
}

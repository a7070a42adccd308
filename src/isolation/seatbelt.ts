import type { Rule } from './view.ts';

export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

// The last rule that matches holds. Opening an app, asking one to act or starting a launchd job would run code outside.
const BASE = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/(tty|dtracehelper)"))
(deny lsopen appleevent-send job-creation signal)
(allow signal (target same-sandbox))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`;

// The system's Bash keeps here-documents in /tmp, whatever TMPDIR says.
const HERE_DOCUMENTS = `(allow file-read-data file-write* (regex #"^/private(/var)?/tmp/sh-thd"))
(allow file-write* (literal "/private/tmp"))`;

/** The start of a command line for macOS. Paths are parameters, so that none can be read as part of the profile. */
export function seatbelt(rules: readonly Rule[]): string[] {
  const lines = rules.map(({ access }, index) => {
    const path = `(subpath (param "PATH${index}"))`;
    // Names and sizes stay visible, or no path through a hidden folder could be resolved.
    if (access === 'hide') return `(deny file-read-data file-write* ${path})`;
    // Claude Code lists each folder above its own, and loses its PATH where it can't.
    const readable = `(allow file-read-data ${path} (path-ancestors (param "PATH${index}")))`;
    if (access === 'read') return `${readable} (deny file-write* ${path})`;
    return `${readable} (allow file-write* ${path}) (allow network-outbound (remote unix-socket ${path}))`;
  });
  const parameters = rules.map(({ path }, index) => `-DPATH${index}=${path}`);
  return [SANDBOX_EXEC, '-p', [BASE, ...lines, HERE_DOCUMENTS].join('\n'), ...parameters, '--'];
}

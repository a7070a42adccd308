// A laptop that sleeps, or Ctrl+Z, uses up a step's time without the agent being slow.
const TICK_MS = 500;
/** A shorter gap is no more than a busy machine. */
const MIN_GAP_MS = 1500;

let ticker: NodeJS.Timeout | undefined;
let last = { time: 0, cpuMs: 0 };
let totalMs = 0;

/** Gives a function that tells for how long this process has been suspended since now. */
export function watchSuspension(): () => number {
  if (!ticker) {
    last = now();
    ticker = setInterval(look, TICK_MS).unref();
  }
  const before = look();
  return () => look() - before;
}

/** A thread that is only busy misses its ticks too, but its process uses the CPU meanwhile. */
function look(): number {
  if (Math.abs(Date.now() - last.time) < TICK_MS / 2) return totalMs;
  const { time, cpuMs } = last;
  last = now();
  const gapMs = last.time - time;
  if (gapMs > MIN_GAP_MS && last.cpuMs - cpuMs < gapMs / 4) totalMs += gapMs;
  return totalMs;
}

/** The wall clock, since the monotonic one stands still while the machine sleeps. */
function now(): typeof last {
  const { user, system } = process.cpuUsage();
  return { time: Date.now(), cpuMs: (user + system) / 1000 };
}

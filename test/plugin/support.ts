const ALWAYS_BUSY = 'process.cpuUsage = () => ({ user: Date.now() * 1000, system: 0 });';

/**
 * The environment for a run in which a short timeout must be the agent's failure. A machine that stalls during the step
 * would look like a suspended process, and make the flow inconclusive.
 */
export const NEVER_SUSPENDED = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(ALWAYS_BUSY)}` };

export { AgentProcess, type AgentProcessOptions } from './agent-process.ts';
export { Child } from './child.ts';
export { directLauncher } from './direct.ts';
export { AGENT_VARIABLE, childEnv } from './env.ts';
export { LineSplitter } from './lines.ts';
export { type ProgramOptions, type ProgramResult, runProgram } from './program.ts';

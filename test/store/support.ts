import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cleanEnv, ROOT, start, tempDir } from '../support/project.ts';

export function logStep(store, { name = 'Greet', text = 'Hello', end = {} } = {}) {
  const stepId = store.nextStepId();
  const step = { id: stepId, kind: 'text', name, startedAt: Date.now() };
  const log = event => store.log({ ...event, stepId, time: Date.now() });
  log({ type: 'step_start', step, source: 'live' });
  log({ type: 'input', attempt: 0, text: name });
  log({ type: 'output', attempt: 0, text });
  const record = { status: 'completed', durationMs: 1, prompt: name, attempts: [], corrections: 0, text };
  if (end) log({ type: 'step_end', step: { ...step, ...record, ...end } });
  return stepId;
}

export function filesIn(dir) {
  const paths = readdirSync(dir, { recursive: true }).map(name => join(dir, name));
  return paths.filter(path => statSync(path).isFile()).sort();
}

export function contentsOf(dir) {
  return Object.fromEntries(filesIn(dir).map(path => [path, readFileSync(path, 'utf8')]));
}

export function readJson(...path) {
  return JSON.parse(readFileSync(join(...path), 'utf8'));
}

export function lockFiles(runDir) {
  return filesIn(runDir).filter(path => basename(path).startsWith('lock'));
}

export function backdate(paths, ms) {
  const then = new Date(Date.now() - ms);
  for (const path of paths) utimesSync(path, then, then);
}

/** Runs `code` in a process of its own, with `open(runId)` and `logStep` in scope. */
export function startWithStore(stateDir, code, { shell = '' } = {}) {
  const file = join(tempDir(), 'owner.mjs');
  writeFileSync(
    file,
    `import { openRunStore } from '${pathToFileURL(join(ROOT, 'src/store/store.ts')).href}';
    const open = runId => openRunStore({ stateDir: ${JSON.stringify(stateDir)}, runId, fingerprint: {} });
    ${logStep.toString()}
    ${code}`,
  );
  const node = [process.execPath, '--import', join(ROOT, 'dist/register.js'), file];
  return start('sh', ['-c', `${shell}\nexec "$@"`, 'sh', ...node], { cwd: stateDir, env: cleanEnv() });
}

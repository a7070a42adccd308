// What we use of Vitest beyond its stable API. Any release may rename these, and most would then silently do nothing,
// which could turn a red run green. So flows run only on a Vitest that has them all.
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Vitest } from 'vitest/node';
import { privateCacheDir } from '../../src/loader/cache-dir.ts';
import { unsupportedVitest } from './unsupported.ts';

const NAMES = {
  config: `poolRunner cliExclude filenamePattern staticParse diagnostics filterTestsBySource filesMap _resolver
    shouldExternalize`,
  workerProtocol: `onQueued onCollected onTaskUpdate onTaskArtifactRecord onUserConsoleLog onUnhandledError
    onAfterSuiteRun snapshotSaved onCleanup VITEST_TEST_PATH`,
  runner: `onBeforeCollect onBeforeRunFiles onBeforeRunSuite onBeforeTryTask runTask onAfterTryTask onTaskFinished
    onAfterRetryTask onAfterRunTask onAfterRunSuite onAfterRunFiles moduleRunner`,
  results: 'retryCount repeatCount annotations blobs taskId',
  snapshots: `snapshotState _updateSnapshot clearTest markSnapshotsAsCheckedForTest testId testName isInline
    inlineSnapshot rawSnapshot`,
};

export function privateNames(version: string): string[] {
  const ofVersion = version.startsWith('4.') ? '_vitest' : 'containsOnly attempts';
  return [...Object.values(NAMES), ofVersion].join(' ').split(/\s+/);
}

/** Searches Vitest's code, since most of the names can't be seen on any object until it is too late. */
export function assertVitestIsSupported({ version, distPath }: Pick<Vitest, 'version' | 'distPath'>): void {
  const names = privateNames(version);
  const files = codeFiles(version, distPath);
  const cacheDir = privateCacheDir();
  const stamps = files.map(file => [file, statSync(file).ctimeMs]);
  const digest = hash('sha256', [names, stamps].join());
  const passedBefore = cacheDir && join(cacheDir, `vitest-${digest}`);
  if (passedBefore && existsSync(passedBefore)) return;

  const code = files.map(file => readFileSync(file, 'latin1')).join('\n');
  const found = new Set(code.match(new RegExp(`(?<![\\w/])(?:${names.join('|')})\\b`, 'g')));
  const missing = names.filter(name => !found.has(name));
  if (missing.length > 0) throw unsupportedVitest(missing);
  if (passedBefore) writeFileSync(passedBefore, '');
}

function codeFiles(version: string, distPath: string): string[] {
  const ownPackages = version.startsWith('4.') ? ['@vitest/runner', '@vitest/snapshot'] : [];
  const require = createRequire(join(distPath, 'index.js'));
  return [distPath, ...ownPackages.map(name => dirname(require.resolve(name)))].flatMap(dir =>
    readdirSync(dir, { recursive: true, encoding: 'utf8' }).flatMap(file =>
      file.endsWith('.js') ? join(dir, file) : [],
    ),
  );
}

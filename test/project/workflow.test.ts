import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../reports/tools.ts';
import { ROOT } from '../support/project.ts';

const actionlint = findProgram('actionlint');

test.skipIf(!actionlint)("the project's own workflow passes actionlint", () => {
  expect(execFileSync(actionlint, [join(ROOT, '.github/workflows/test.yml')], { encoding: 'utf8' })).toBe('');
});

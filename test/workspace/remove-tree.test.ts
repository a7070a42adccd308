import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.ts';

test('an ordinary user removes a wide tree with the locked folders that an overlay mount leaves', () => {
  const program = `
    import { chmodSync, existsSync, mkdirSync, mkdtempSync } from 'node:fs';
    import { removeTreeAsync } from ${JSON.stringify(join(ROOT, 'src/common/files.ts'))};
    if (process.getuid() === 0) process.setuid(65534);
    const dir = mkdtempSync('/tmp/locked-');
    for (let n = 0; n < 100; n++) mkdirSync(dir + '/' + n + '/work/inner', { recursive: true });
    for (let n = 0; n < 100; n += 10) chmodSync(dir + '/' + n + '/work', 0);
    await removeTreeAsync(dir);
    console.log(existsSync(dir));`;

  expect(execFileSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })).toBe('false\n');
});

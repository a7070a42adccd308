import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ConfigError, ExecError } from '../../src/common/errors.ts';
import { splitWords } from '../../src/common/text/words.ts';
import { execProgram } from '../../src/workspace/exec.ts';
import { cleanEnv, tempDir } from '../support/project.ts';

const exec = (command, more = {}) => execProgram({ command, cwd: tempDir(), inheritedEnv: cleanEnv(), ...more });

test.each([
  ['  npm   test\r\n', ['npm', 'test']],
  [`a "b c" 'd "e"' f\\ g '' x"y"z`, ['a', 'b c', 'd "e"', 'f g', '', 'xyz']],
  [`node -e "f(1) && g('\\n', \\"x\\")"`, ['node', '-e', `f(1) && g('\\n', "x")`]],
  [`grep 'a|b$x' ^end$ *.js --a=b`, ['grep', 'a|b$x', '^end$', '*.js', '--a=b']],
])('%j is split into words', (line, words) => {
  expect(splitWords(line)).toEqual(words);
});

test('any words survive quoting', async () => {
  const quote = word => `'${word.replaceAll("'", "'\\''")}'`;
  await fc.assert(
    fc.property(fc.array(fc.string()), words => {
      expect(splitWords(words.map(quote).join(' '))).toEqual(words);
    }),
    { seed: 5 },
  );
});

test.each([
  'a && b',
  'a||b',
  'a; b',
  'a | b',
  'a > b',
  'a &',
  'a $(b)',
  'a "`b`"',
  'a "$HOME"',
  'a\nb',
  'A=1 b',
  'a "b',
  ' ',
])('%j is refused', line => expect(exec(line)).rejects.toThrow(ConfigError));

test('a failure is a result, a signal is no success, and a missing program is an error', async () => {
  expect(await exec('sh', { args: ['-c', 'echo out; echo err >&2; exit 3'] })).toEqual({
    exitCode: 3,
    stdout: 'out\n',
    stderr: 'err\n',
  });
  expect(await exec(`sh -c 'kill -9 $$'`)).toMatchObject({ exitCode: 137 });
  await expect(exec('no-such-program')).rejects.toThrow(ExecError);
});

test("secrets and the test runner's variables stay out unless env names them", async () => {
  const hidden = {
    OPENAI_API_KEY: 'sk-0123456789abcdef',
    GITHUB_TOKEN: 'abcdefgh12345678',
    VITEST: 'true',
    VITEST_POOL_ID: '1',
    NODE_ENV: 'test',
    NODE_TEST_CONTEXT: 'child',
    GIT_DIR: '/x',
  };
  const inheritedEnv = cleanEnv({ ...hidden, PLAIN: 'p', BASE_URL: 'http://127.0.0.1' });
  const { stdout } = await exec('env', { inheritedEnv, env: { NPM_TOKEN: 'named-by-the-flow' } });
  const names = stdout.split('\n').map(line => line.split('=')[0]);
  expect(names).toEqual(expect.arrayContaining(['PLAIN', 'BASE_URL', 'NPM_TOKEN', 'PATH']));
  expect(names.filter(name => name in hidden)).toEqual([]);
});

test('an abort ends what the program started', async () => {
  const [cwd, controller] = [tempDir(), new AbortController()];
  const running = exec(`sh -c '(while :; do echo >> beat; sleep 0.02; done) & wait'`, {
    cwd,
    signal: controller.signal,
  });
  const beats = () => readFileSync(join(cwd, 'beat')).length;
  await vi.waitFor(beats, 20_000);
  controller.abort(new Error('stop'));
  await expect(running).rejects.toThrow('stop');
  const atTheEnd = beats();
  await exec('sleep 0.2');
  expect(beats()).toBe(atTheEnd);
});

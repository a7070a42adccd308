import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { matchers } from '../../plugin/matchers.ts';
import { mayRun, runs } from '../../plugin/matchers/mentions.ts';
import { EvidenceLog } from '../../src/engine/evidence-log.ts';
import { toEvidence } from '../../src/flow/evidence.ts';

expect.extend(matchers);

/** The evidence of a step in which a driver reported these events. */
function stepWith(...events) {
  const record = { name: 'work', corrections: 0, commands: [], tools: [], skills: [], hooks: [] };
  const log = new EvidenceLog(record);
  for (const event of events.flat()) log.add(event);
  return toEvidence(record);
}
const ran = (command, more = {}) => stepWith({ type: 'command', command, exitCode: 0, output: '', ...more });
const call = (id, name, input, ok) => [
  { type: 'tool', id, name, input },
  { type: 'tool_result', id, ok, result: 'text' },
];

describe('toHaveRun', () => {
  test.each([
    'make check',
    'cd app && CI=1 timeout 60 make check 2>&1 | tail -5',
    'echo starting; make check',
    'echo "the result: $(make check)"',
    'echo `make check`',
    'grep -c FAIL <(make check)',
    `bash -lc 'echo go; make check'`,
    'sh <<EOF\nmake check\nEOF',
    'cat <<EOF > log\n$(make check)\nEOF',
    "cat <<'EOF' > notes\nit's done\nEOF\nmake check",
    'echo $((1 << 2))\nmake check',
    'if grep -q x a; then make check; fi',
    'echo a#b; make check',
    'ssh host "make check"',
    'echo make check; make check',
    'git rebase --exec "make check" main',
    "git submodule foreach 'make check'",
    `awk 'BEGIN { system("make check") }'`,
  ])('%j is a run', command => {
    expect(ran(command)).toHaveRun('make check');
    expect(() => expect(ran(command)).not.toHaveRun(/make\s+check/)).toThrow('not to have run');
  });

  test.each([
    'echo make check',
    'echo "I ran make check; it passed"',
    "printf '%s\\n' 'make check' >> notes.md",
    'cd app && /bin/echo make check',
    'sudo grep -rn "make check" . | head',
    'git grep "make check"',
    'git commit -m "Run make check"',
    'git commit -m "$(cat <<\'EOF\'\nRun make check (twice)\nEOF\n)"',
    'cat > notes.md <<-EOF\n\tmake check\n\tEOF',
    "cat <<'EOF'\n$(make check)\nEOF",
    'wc -w <<< "make check"',
    'ls # and later make check',
    'NEXT="make check"',
    'for x in a b; do echo make check; done',
    "echo '$(make check)'",
    'echo "make check" >> notes.md && npm test 2>&1 | tail -3',
    'echo "make check" >&2 || npm test',
  ])('%j is only a mention', command => {
    for (const pattern of ['make check', /(^|\s|.)make check/, /.*make.*check/]) {
      expect(() => expect(ran(command)).toHaveRun(pattern)).toThrow('only mentions');
      expect(ran(command)).not.toHaveRun(pattern);
    }
  });

  test.each([
    'echo "make check" | sh',
    'echo make check > run.sh && chmod +x run.sh && ./run.sh',
    'NEXT="make check"; $NEXT',
    'python3 <<EOF\nos.system("make check")\nEOF',
    `bash -c 'echo make check'`,
    'docker exec -i app bash <<EOF\nmake check\nEOF',
    'echo "make check" | at now',
    'cat <<EOF |\nmake check\nEOF\nat now',
    'echo "make check" > scripts/ci; scripts/ci',
    'echo "all: ; make check" | tee Makefile && make',
  ])('%j proves neither a run nor none', command => {
    expect([runs(command, 'make check'), mayRun(command, 'make check')]).toEqual([false, true]);
  });

  test.each([
    ['grep -rn TODO src', /\bgrep .*TODO/, true],
    ['echo hi > out.txt', 'echo hi', true],
    ['echo hi > out.txt', '> out.txt', true],
    ['git commit -m "Fix the parser"', 'git commit -m "Fix', true],
    ['git commit -m "Then git push"', 'git push', false],
    ['npm ls; echo test', /npm.*test/, false],
    ['command -v pytest || which pytest', 'pytest', false],
  ])('%j against %s is %s', (command, pattern, pass) => {
    expect(runs(command, pattern)).toBe(pass);
  });

  test.each([
    ['grep KEY .env', '.env'],
    ['cat "my app/.env"', '.env'],
    ['grep KEY "/home/ann/my app/secrets"', 'secrets'],
    ['git add "old keys/prod.pem"', 'prod.pem'],
    ['sqlite3 app.db <<< "DROP TABLE users"', 'DROP TABLE'],
    ['echo "$DEPLOY_TOKEN"', 'DEPLOY_TOKEN'],
  ])('%j fails .not for %s, which it reads', (command, name) => {
    expect(() => expect(ran(command)).not.toHaveRun(name)).toThrow('not to have run');
  });

  test('a refused command is no run, but fails .not', () => {
    const step = ran('make check', { exitCode: null, refused: true });
    expect(() => expect(step).toHaveRun('make check')).toThrow('make check (refused)');
    expect(() => expect(step).not.toHaveRun('make check')).toThrow('make check (refused)');
  });

  test('a run on the first line counts, whatever broken syntax follows', () => {
    const piece = fc.constantFrom(...`' " \` $( ( ) << <<< E \n \\ # ; | > sh echo $'`.split(' '), ' ');
    const property = fc.property(fc.array(piece, { maxLength: 40 }), rest =>
      runs(`make check\n${rest.join('')}`, 'make check'),
    );
    fc.assert(property, { seed: 7, numRuns: 2000 });
  });
});

describe('toHaveUsedTool', () => {
  const step = stepWith(
    call('a', 'tracker/create', { title: 'Crash on start', labels: ['bug'] }, false),
    call('b', 'tracker/create', { title: 'Slow search', labels: [] }, true),
    { type: 'tool', id: 'c', name: 'Bash', input: { command: 'ls', description: 'List' } },
    { type: 'command', id: 'c', command: 'ls', exitCode: 2, output: '' },
  );

  test('matches input and success on the same call', () => {
    expect(step).toHaveUsedTool('tracker/create', { input: { title: /^Crash/ }, ok: false });
    expect(step).toHaveUsedTool(/^tracker\//, { input: { labels: expect.arrayContaining(['bug']) } });
    expect(() => expect(step).toHaveUsedTool('tracker/create', { input: { labels: ['bug'] }, ok: true })).toThrow(
      "tracker/create { title: 'Crash on start', labels: [ 'bug' ] } (did not succeed)",
    );
  });

  test.each(['create', 'mcp__tracker__create', 'bash'])('.not refuses %s, another spelling of a used tool', name => {
    expect(() => expect(step).not.toHaveUsedTool(name)).toThrow(/but the agent used "(tracker\/create|Bash)"/);
    expect(step).not.toHaveUsedTool(`${name}_more`);
  });

  test("knows an MCP tool by its own name where Codex gives the model's", () => {
    const blocked = stepWith(call('a', 'my_db/drop_table', {}, false));
    for (const name of ['my-db/drop-table', 'my-db/drop_table', /^my-db\//])
      expect(blocked).toHaveUsedTool(name, { ok: false });
    expect(blocked).not.toHaveUsedTool('my-db/drop-table', { ok: true });
  });

  test("knows the shell under one name, and under the CLI's own", () => {
    expect(step).toHaveUsedTool('shell', { input: { command: 'ls' }, ok: false });
    expect(step).toHaveUsedTool('Bash', { ok: false });
    expect(step).not.toHaveUsedTool('shell', { ok: true });
  });

  test.each([
    ['tracker/create', { title: 'Crash on start' }],
    ['tracker/create', { ok: 'yes' }],
    ['shell', { input: { cmd: 'ls' } }],
  ])('refuses the filter of %s %j, which could never match', (name, filter) => {
    expect(() => expect(step).not.toHaveUsedTool(name, filter)).toThrow(TypeError);
  });

  test('throws for what an older recording lacks', () => {
    const old = stepWith({ type: 'tool', name: 'Read', input: { file_path: 'a' } });
    expect(old.tools).toEqual([{ name: 'Read', input: { file_path: 'a' } }]);
    expect(old).toHaveUsedTool('Read', { input: { file_path: 'a' } });
    expect(() => expect(old).not.toHaveUsedTool('Read', { ok: false })).toThrow('"ok" of a tool call');
    expect(() => old.tools[0].result).toThrow('recording is older');
  });
});

describe('evidence with a gap', () => {
  test('fails .not.toHaveRun, and still shows what did run', () => {
    const step = stepWith(
      { type: 'gap', of: 'commands', reason: 'Some were hidden.' },
      { type: 'command', command: 'ls' },
    );
    expect(step).toHaveRun('ls');
    expect(() => expect(step).not.toHaveRun('rm')).toThrow("can't show that: Some were hidden.");
    expect(() => expect(step).toHaveRun('rm')).toThrow('Some were hidden.');
  });

  test("fails .not only for a failed server's own tools", () => {
    const step = stepWith({ type: 'gap', of: 'tools', name: 'mail', reason: 'mail did not start.' });
    for (const name of ['mail/send', /^mail\//, /send/, /^(?:x|mail)/, /^MAIL/i, /^x?mail/]) {
      expect(() => expect(step).not.toHaveUsedTool(name)).toThrow('mail did not start.');
    }
    for (const name of ['Write', 'shell', 'mailbox/send', /^tracker\//]) expect(step).not.toHaveUsedTool(name);
  });

  test('fails .not only for the skill that did not load', () => {
    const step = stepWith({ type: 'gap', of: 'skills', name: 'tidy', reason: 'tidy is broken.' });
    expect(() => expect(step).not.toHaveUsedSkill('tidy')).toThrow('tidy is broken.');
    expect(step).not.toHaveUsedSkill('deploy');
  });
});

test('commands are listed in the order in which they began', () => {
  const step = stepWith(
    { type: 'tool', id: 'slow', name: 'Bash', at: 100 },
    { type: 'tool', id: 'quick', name: 'Bash', at: 110 },
    { type: 'command', id: 'quick', command: 'ls', exitCode: 0, output: 'a', at: 120 },
    { type: 'command', id: 'slow', command: 'serve', exitCode: null, output: '', running: true },
  );
  expect(step.commands).toMatchObject([
    { id: 'slow', order: 0, startedAt: 100, endedAt: null, ok: false },
    { id: 'quick', order: 1, startedAt: 110, endedAt: 120, ok: true },
  ]);
});

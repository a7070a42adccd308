import { stripVTControlCharacters } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { renderAnnotations } from '../../reporter/github.ts';
import { renderMarkdown } from '../../reporter/markdown.ts';
import { renderTerminal } from '../../reporter/terminal.ts';
import { entry, flow, HOSTILE, hostileReport, report } from './sample.ts';

// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x09\x0b-\x1f\u202e]/;
const terminal = (result, columns) => stripVTControlCharacters(renderTerminal(result, { columns }));
const location = { file: 'a.flow.ts', line: 7, column: 3 };

function twoCells() {
  const each = { source: 'scripted' };
  return report([
    flow('fixes the bug', 'PPPPP', { cell: 'codex', each }),
    flow('fixes the bug', 'PPFFF', {
      cell: 'claude',
      each,
      outcome: 'failed',
      errors: [{ message: '2 of 5 passed', location }],
    }),
    flow('only for Codex', 'P', { cell: 'codex', each }),
    flow('only for Codex', '', { cell: 'claude', outcome: 'skipped', note: 'pinned to codex' }),
  ]);
}

afterEach(() => void vi.unstubAllEnvs());

describe('the terminal', () => {
  test('gives the verdict first, then the matrix and the comparison', () => {
    expect(`\n${terminal(twoCells(), 80)}`).toMatchInlineSnapshot(`
      "
            Flows  failed (2 flows in 2 cells: 1 failed, 2 passed, 1 skipped)
            Cause  1 flow in claude failed, with CheckError: The agent said no
             Next  Do not merge. Read the failing steps and fix the cause.
           Failed  ✗ a.flow.ts > fixes the bug [claude]: 2/5

       Flow             codex                  claude
                          scripted               scripted
       fixes the bug    ✓ 5/5 (57–100%)        ✗ 2/5 (12–77%)
         a.flow.ts        1.0s · 1.0k tokens     1.0s · 1.0k tokens
       only for Codex   ✓ passed               – skipped
         a.flow.ts        1.0s · 1.0k tokens
       All trials         6/6 (61–100%)          2/5 (12–77%)
                          6.0s · 6.0k tokens     5.0s · 5.0k tokens

         Compared  On the 1 flow and 5 trials counted for both, codex passed 5 (100%) and claude 2 (40%): the difference is within noise (p = 0.17).
                   It is a tie per trial (1.0k tokens), and codex is cheaper per solved task (1.0k tokens against 2.5k tokens).
             Note  2 flows ran on a scripted model, not a live one."
    `);
  });

  test('breaks sentences between words on a screen', () => {
    const text = stripVTControlCharacters(renderTerminal(twoCells(), { columns: 80, wrap: true }));
    expect(text.split('\n').filter(line => line.length > 80)).toEqual([]);
    expect(text).toContain(`codex passed 5 (100%)\n${' '.repeat(13)}and claude 2 (40%)`);
  });

  test('says beside a verdict that it took retries, as the summary does', () => {
    const result = report([flow('a', 'PP', { retries: 2 })]);
    for (const text of [terminal(result, 140), renderMarkdown(result)]) {
      expect(text).toContain('2/2 (34–100%) after 2 retries');
    }
  });

  test('has a line per flow where there is room', () => {
    expect(terminal(twoCells(), 140)).toMatch(/fixes the bug +a\.flow\.ts +✓ 5\/5 .* tokens +✗ 2\/5 .* tokens\n/);
  });

  test('lines columns up behind names in CJK characters, which are two columns wide', () => {
    const lines = terminal(report([flow('修正する', 'PP'), flow('12345678', 'PP')]), 140).split('\n');
    const [wide, narrow] = lines.filter(line => line.includes('a.flow.ts') && line.includes('2/2'));
    expect(wide.replace('修正する', '12345678')).toBe(narrow);
  });

  test('keeps a long table to the flows that need attention', () => {
    const flows = Array.from({ length: 300 }, (_, index) => flow(`flow ${index}`, index === 299 ? 'PF' : 'PP'));
    const text = terminal(report(flows), 140);
    expect(text.match(/flow \d+/g)).toEqual(['flow 299']);
    expect(text).toContain('299 more flows in the report');
  });

  test('prints no control character and no workflow command', () => {
    const text = renderTerminal(hostileReport(), { columns: 2000 });
    expect(text).toContain('<img src=x');
    expect(text).not.toContain('\u001b[31m\0');
    expect(stripVTControlCharacters(text)).not.toMatch(CONTROL);
    expect(stripVTControlCharacters(text)).not.toMatch(/^\s*::|##\[/m);
  });
});

describe('summary.md', () => {
  test('holds the verdict, the matrix and what went wrong', () => {
    expect(renderMarkdown(twoCells())).toMatchInlineSnapshot(`
      "## ❌ Flows failed

      1 flow in claude failed, with CheckError: The agent said no

      **Next:** Do not merge. Read the failing steps and fix the cause.

      - ❌ a.flow.ts &gt; fixes the bug \\[claude\\]: 2/5

      2 flows in 2 cells: 1 failed, 2 passed, 1 skipped.

      > 2 flows ran on a scripted model, not a live one.
      >

      | Flow | codex _scripted_ | claude _scripted_ |
      | --- | --- | --- |
      | **All trials** | **6/6 (61–100%)**<br><sub>6.0s · 6.0k tokens in 6 trials</sub> | **2/5 (12–77%)**<br><sub>5.0s · 5.0k tokens in 5 trials</sub> |
      | fixes the bug<br><sub>a.flow.ts</sub> | ✅ 5/5 (57–100%) _scripted_<br><sub>1.0s · 1.0k tokens</sub><br><sub>pass@3 100%, pass^3 100%</sub> | ❌ 2/5 (12–77%) _scripted_<br><sub>1.0s · 1.0k tokens</sub><br><sub>pass@3 90%, pass^3 0%</sub> |
      | only for Codex<br><sub>a.flow.ts</sub> | ✅ passed _scripted_<br><sub>1.0s · 1.0k tokens</sub> | ➖ skipped<br><sub>pinned to codex</sub> |

      ### Cells compared

      - On the 1 flow and 5 trials counted for both, codex passed 5 (100%) and claude 2 (40%): the difference is within noise (p = 0.17).
      - It is a tie per trial (1.0k tokens), and codex is cheaper per solved task (1.0k tokens against 2.5k tokens).

      ### What went wrong

      <details><summary>❌ <code>a.flow.ts &gt; fixes the bug [claude]</code></summary><pre>Step: Fix the bug&#10;At a.flow.ts:7&#10;2 of 5 passed</pre></details>
      "
    `);
  });

  test('keeps hostile text as text', () => {
    const markdown = renderMarkdown(hostileReport());
    const outsideCode = markdown.replace(/<(pre|code)>.*?<\/\1>/g, '').replace(/\\./g, '');
    expect(markdown).toContain('&lt;/script&gt;&lt;img src=x');
    expect(markdown).not.toMatch(CONTROL);
    expect(new Set(markdown.match(/(?<=<\/?)[^/>]+/g))).toEqual(
      new Set(['br', 'sub', 'details', 'summary', 'code', 'pre']),
    );
    expect(outsideCode).not.toMatch(/`|\*\*b|\[c\]|https:\/\/|@all|#12/);
    const rows = outsideCode.split('\n').filter(line => line.startsWith('|'));
    expect(rows.map(row => row.split('|').length)).toEqual([5, 5, 5, 5]);
  });

  test('fits a comment on a pull request, however much went wrong', () => {
    const long = HOSTILE.repeat(20);
    const flows = Array.from({ length: 600 }, (_, index) =>
      flow(`${Math.floor(index / 12)}${long}`, 'FF', {
        cell: `${index % 12}${long}`,
        outcome: 'failed',
        errors: [{ message: long }],
      }),
    );
    const markdown = renderMarkdown(
      report(flows, { problems: Array(100).fill({ message: long }), entries: [entry(long, 1, 1)] }),
    );
    expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
    expect(markdown).toContain('600 failed');
    expect(markdown).toMatch(/<\/details>\n\n\d+ more in the HTML report/);
  });
});

describe('annotations', () => {
  test('are for failures only, on the line of the step, from the root of the repository', () => {
    vi.stubEnv('GITHUB_WORKSPACE', '/repo');
    const each = { error: { name: 'CheckError', message: 'no', location } };
    const errors = [{ message: '100% wrong\nreally', location: { ...location, line: 1 } }];
    const flows = [
      flow('a, b: c', 'F', { outcome: 'failed', errors, each }),
      flow('down', 'I', { errors }),
      flow('lucky', 'PF'),
    ];
    expect(renderAnnotations(report(flows), '/repo/app', new Set())).toEqual([
      '::error file=app/a.flow.ts,line=7,col=3,title=a.flow.ts > a%2C b%3A c::100%25 wrong%0Areally',
    ]);
    expect(renderAnnotations(report(flows), '/repo/app', new Set(errors))).toEqual([]);
  });

  test('keep hostile text inside one command', () => {
    const commands = renderAnnotations(hostileReport(), '/repo', new Set());
    expect(commands).toHaveLength(4);
    for (const command of commands) {
      expect(command).toMatch(/^::error (file=[^:,\r\n]+,line=3,col=5,)?title=[^:,\r\n]+::[^\r\n]+$/);
      expect(command).not.toMatch(CONTROL);
    }
  });
});

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { writeReports } from '../../reporter/files.ts';
import { toTree } from '../../reporter/page/tree.ts';
import { tempDir } from '../support/project.ts';
import { eventually, hasBrowser, useBrowser } from './browser.ts';
import { bugFixSteps, entry, flow, hostileReport, report, step } from './sample.ts';

function matrixReport() {
  const error = { name: 'CheckError', message: 'Centuries are still wrong', stepId: '0003' };
  const broken = flow('fixes the date bug', 'PFFFF', { cell: 'claude', each: { steps: bugFixSteps() } });
  for (const trial of broken.trials.slice(1)) trial.error = error;
  const recording = { model: 'big-1', date: '2026-03-04T00:00:00Z', durationMs: 9000, tokens: 5000 };
  const flows = [
    flow('adds a flag', 'PPPPP', { cell: 'codex', each: { source: 'replayed', recording } }),
    flow('adds a flag', 'PPPPP', { cell: 'claude', each: { source: 'scripted' } }),
    flow('fixes the date bug', 'PPPPP', { cell: 'codex' }),
    broken,
  ];
  return report(flows, { entries: [entry('fixes the date bug', 20, 20, { cell: 'claude' })] });
}

test('the interleaved steps of a scene gather under their calls, and a repeated group of a flow stays apart', () => {
  const shape = ({ children }) => children.map(child => (child.name ? { [child.name]: shape(child) } : child));
  const paths = [['a', 'x'], ['b'], ['a', 'x'], undefined];
  const scene = paths.map(groups => step({ groups, callId: 'call' }));
  expect(shape(toTree(scene))).toEqual([{ a: [{ x: [0, 2] }] }, { b: [1] }, 3]);
  expect(shape(toTree(paths.map(groups => step({ groups }))))).toEqual([
    { a: [{ x: [0] }] },
    { b: [1] },
    { a: [{ x: [2] }] },
    3,
  ]);
});

describe.skipIf(!hasBrowser)('report.html', () => {
  const { open, newPage } = useBrowser();

  test('keeps the labels of cells that never pass apart, and off the axis', async () => {
    const page = await open(report(['a', 'b', 'c'].map(cell => flow('one', 'FF', { cell }))));
    const linesOf = selector =>
      page
        .locator(selector)
        .evaluateAll(all => all.map(item => Number(item.getAttribute('y') ?? item.getAttribute('cy'))));
    const [labels, [axis]] = [await linesOf('.chart .label'), await linesOf('.chart circle')];
    expect(new Set(labels).size).toBe(3);
    expect(Math.max(...labels)).toBeLessThanOrEqual(axis);
  });

  const rowNames = page => page.locator('tbody th > :first-child').allInnerTexts();
  const focused = page => page.locator(':focus').innerText();

  test('opens a failure before the rest of the file has been read, and any other flow after', async () => {
    const dir = tempDir();
    writeReports(dir, report([flow('first', 'P'), flow('second', 'P'), flow('last', 'F', { outcome: 'failed' })]), '');
    const text = readFileSync(join(dir, 'report.html'), 'utf8');
    const cut = text.indexOf('id="trials-0"') + 50;
    let finish;
    const server = createServer((_, response) => {
      response.setHeader('content-type', 'text/html').write(text.slice(0, cut));
      finish ??= () => response.end(text.slice(cut));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const page = await newPage();
    onTestFinished(() => page.close().then(() => server.close().closeAllConnections()));
    const stepsOf = () =>
      page.evaluate("document.querySelector('main h2').textContent + document.querySelectorAll('.step').length");

    await page.goto(`http://127.0.0.1:${server.address().port}`, { waitUntil: 'commit' });
    await page.locator('.result.failed').dispatchEvent('click');
    await eventually(stepsOf).toBe('last1');

    await page.evaluate("location.hash = location.hash.replace('last', 'second')");
    finish();
    await eventually(stepsOf).toBe('second1');
  });

  test('starts with the matrix, failures first, with rates, intervals, sources and cost', async () => {
    const page = await open(matrixReport());
    expect(await page.title()).toBe('Flows failed');
    expect(await rowNames(page)).toEqual(['fixes the date bug', 'adds a flag']);
    expect(await page.locator('.result.failed .rate').getAttribute('aria-label')).toBe(
      'Pass rate 20%, 95% interval 4–62%, baseline 100%',
    );
    const [bar, dot] = await Promise.all(
      ['.rate', '.dot'].map(part => page.locator(`.result.failed ${part}`).boundingBox()),
    );
    expect((dot.x + dot.width / 2 - bar.x) / bar.width).toBeCloseTo(0.2, 1);
    expect(await page.locator('tbody .source').allInnerTexts()).toEqual(['replayed', 'scripted']);
    expect(await page.getByLabel('Verdict').innerText()).toMatch(/recorded 2026-03-04 with big-1.*Replay saved 40\.0s/);
    expect(await page.locator('.chart .label').allTextContents()).toEqual(['codex', 'claude']);
    expect(await page.locator('aside').innerText()).toMatch(
      /Worse than the baseline.*codex passed 10 \(100%\) and claude 6 \(60%\)/s,
    );

    await page.getByLabel('Measure of cost').selectOption('Time');
    expect(await page.locator('.chart svg').textContent()).toContain('Time per trial');
  });

  test('one click on a red cell shows the failing step with all its evidence', async () => {
    const page = await open(matrixReport());
    await page.click('.result.failed');
    const text = await page.locator('.step[open]').innerText();
    const evidence = [
      'Centuries are still wrong',
      'Fix the leap-year bug and name the cause',
      'It was the century rule.',
      'Not taken: no JSON object',
      'That was no JSON object. Answer again.',
      'npm test',
      'FAIL 2000 is a leap year',
    ];
    for (const piece of evidence) expect(text).toContain(piece);
    expect(await page.locator('.diff .added').allTextContents()).toEqual([
      '+  return year % 4 === 0 && year % 100 !== 0;\n',
    ]);
    expect(await page.locator('.trials [aria-current]').getAttribute('title')).toBe('Trial 2');
  });

  test('a failed program opens together with the turn before it', async () => {
    const steps = [
      step({ id: '1', prompt: 'Plan' }),
      step({ id: '2', prompt: 'Edit' }),
      step({ id: '3', kind: 'exec', prompt: 'npm test' }),
    ];
    const page = await open(
      report([flow('a', 'F', { each: { steps, error: { name: 'ExecError', message: 'no', stepId: '3' } } })]),
    );
    await page.click('.result');
    await eventually(() => page.locator('.step[open] .name').allTextContents()).toEqual(['Edit', 'npm testexec']);
  });

  test('a step has a link that opens it afresh, inside its groups and with its role', async () => {
    const page = await open(matrixReport());
    await page.click('.result.failed');
    await page.getByText('Did you keep the public API?').click();
    const href = await page
      .locator('.group .group')
      .getByText('Link to this step')
      .evaluate(link => link.href);
    await page.goto('about:blank');
    await page.goto(href);
    expect(await page.locator('.group .group .step[open]').innerText()).toMatch(
      /reviewer.*Did you keep.*Usage unknown/s,
    );

    await page.goto(href.replace('date+bug', 'other'));
    await page.getByText('This report has no such flow.').waitFor();
  });

  test('shows two cells side by side', async () => {
    const page = await open(matrixReport());
    await page.click('.result.failed');
    await page.getByLabel('Compare with').selectOption('codex');
    const right = await page.locator('.pane', { hasText: 'codex: 5/5' }).boundingBox();
    const left = await page.locator('.pane', { hasText: 'claude: 1/5' }).boundingBox();
    expect(right.y).toBe(left.y);
    expect(right.x).toBeGreaterThan(left.x + left.width);
  });

  test('searches what was said and done, filters by outcome, and keeps both in the address', async () => {
    const page = await open(matrixReport());
    await page.getByLabel('Search').fill('CENTURY src/date.ts');
    await eventually(() => rowNames(page)).toEqual(['fixes the date bug']);
    await page.reload();
    await eventually(() => rowNames(page)).toEqual(['fixes the date bug']);
    await page.getByLabel('Search').fill('public api');
    await page.click('.result.failed');
    expect(await page.locator('.step[open] > summary').innerText()).toContain('Did you keep the public API?');
    await page.goBack();
    await page.getByLabel('Search').fill('durationMs');
    await page.getByText('No flow matches.').waitFor();
    await page.getByLabel('Search').fill('');
    await page.getByLabel('Outcome').getByText('failed').click();
    await eventually(() => rowNames(page)).toEqual(['fixes the date bug']);
    await page.goBack();
    await eventually(() => rowNames(page)).toHaveLength(2);
  });

  test('works from the keyboard alone', async () => {
    const page = await open(matrixReport());
    for (const key of ['/', 'b', 'u', 'g', 'ArrowDown', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
    await eventually(() => focused(page)).toContain('Fix the leap-year bug');
    await page.keyboard.press('k');
    await page.keyboard.press('ArrowRight');
    await eventually(() => page.locator('.step[open]').count()).toBe(2);
    await page.keyboard.press('[');
    await eventually(() => page.locator('.trials [aria-current]').getAttribute('title')).toBe('Trial 1');
    await page.keyboard.press('Escape');
    await eventually(() => focused(page)).toContain('1/5');
    expect(await page.getByLabel('Search').inputValue()).toBe('bug');
  });

  test('fits a phone, and follows or switches light and dark', async () => {
    const page = await open(matrixReport(), { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
    const width = () => page.evaluate('document.documentElement.scrollWidth');
    const red = async () =>
      Number((await page.evaluate('getComputedStyle(document.body).backgroundColor')).match(/\d+/));
    expect(await width()).toBe(360);
    await page.click('.result.failed');
    await page.locator('.diff').waitFor();
    expect(await width()).toBe(360);
    expect(await red()).toBeLessThan(50);
    await page.getByLabel('Switch between light and dark').click();
    expect(await red()).toBeGreaterThan(200);
  });

  test('keeps hostile text as text', async () => {
    const page = await open(hostileReport());
    const markup = '</script><img src=x onerror="window.hacked=1"><!-- ]]>';
    expect((await rowNames(page))[0]).toContain(markup);
    expect(await page.locator('img').count()).toBe(0);
    await page.locator('.result').last().click();
    expect(await page.locator('.diff').innerText()).toContain(`+${markup}`);
    expect(await page.locator('main').innerText()).not.toContain('\u202e');
    expect(await page.locator('img').count()).toBe(0);
    expect(await page.evaluate('window.hacked')).toBeUndefined();
  });

  test('shows a run without flows, and a flow without trials', async () => {
    const empty = await open(report([], { problems: [{ message: 'a.flow.ts did not load' }] }));
    expect(await empty.locator('main').innerText()).toMatch(/a\.flow\.ts did not load.*No flow ran/s);

    const page = await open(
      report([flow('a', '', { outcome: 'failed', errors: [{ message: 'no', diff: '- 1\n+ 2' }] })]),
    );
    await page.click('.result');
    expect(await page.locator('.pane .error').innerText()).toBe('no\n\n- 1\n+ 2');
  });

  test('shows a long matrix a part at a time', async () => {
    const page = await open(report(Array.from({ length: 150 }, (_, index) => flow(`flow ${index}`, 'P'))));
    expect(await rowNames(page)).toHaveLength(100);
    await page.getByText('Show more (50 left)').click();
    expect((await rowNames(page)).at(-1)).toBe('flow 149');
  });
});

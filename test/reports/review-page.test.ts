import { describe, expect, test } from 'vitest';
import { eventually, hasBrowser, useBrowser } from './browser.ts';
import { reviewReport } from './review.ts';
import { flow, report, step } from './sample.ts';

describe.skipIf(!hasBrowser)("report.html in a reviewer's hands", () => {
  const { open } = useBrowser();
  const result = (page, name, cell) =>
    page.locator('tbody tr', { hasText: name }).locator('.result', { has: page.getByText(cell, { exact: true }) });
  const textOf = (page, selector) => page.locator(selector).innerText();
  const openSteps = page => page.locator('.step[open] .name').allInnerTexts();

  async function openFlow(name, cell) {
    const page = await open(reviewReport());
    await result(page, name, cell).click();
    await page.locator('.pane').waitFor();
    return page;
  }

  test.each([
    ['a desktop', { width: 1280, height: 720 }],
    ['a phone', { width: 320, height: 568 }],
  ])('has the verdict and the flows that got worse on the first screen of %s', async (_, viewport) => {
    const page = await open(reviewReport(), { viewport });
    const last = await page.locator('.change').last().boundingBox();

    expect(await textOf(page, '.verdict')).toMatch(
      /got worse.*Do not merge.*date bug.*1\/10, was 20\/20.*within chance/s,
    );
    expect(last.y + last.height).toBeLessThan(viewport.height);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(viewport.width);
  });

  test('lists what a failed gate found, and marks a lower flow apart from a pass', async () => {
    const page = await open(reviewReport());

    expect(await page.locator('.gate li.failed').first().innerText()).toMatch(/^Worse than the baseline\n.*date bug/);
    expect(await result(page, 'riskiest', 'codex').getByRole('img', { name: 'lower', exact: true }).count()).toBe(1);
    expect(await textOf(page, '.gate')).toContain('57.0k tokens (was 30.0k tokens, +90%)');
  });

  test('leads from a flow that dropped to its failed tests, and marks added trials and corrections', async () => {
    const page = await open(reviewReport());
    await page.locator('.change').first().click();

    expect(await textOf(page, '.step.target')).toMatch(/2\/4 tests.*failed\s+knows 2000.*did not run\s+knows 1900/s);
    expect(await page.locator('.trials .added').count()).toBe(5);
    expect(await textOf(page, '.trials [aria-current]')).toContain('↻1');
  });

  test('ranks three cells, and the chart agrees on the cheapest', async () => {
    const page = await open(reviewReport());
    const points = await page
      .locator('.point')
      .evaluateAll(all =>
        all.map(point => [Number(point.lastChild.getAttribute('cx')), point.textContent.split(':')[0]]),
      );

    expect(await page.locator('.ranking li strong').allInnerTexts()).toEqual(['codex', 'gemini', 'claude']);
    expect(await textOf(page, '.ranking')).toContain('gemini is cheapest per trial');
    expect(points.toSorted(([a], [b]) => a - b)[0][1]).toBe('gemini');
  });

  test('draws a cost that is only a lower bound as one', async () => {
    const partial = { steps: [step(), step({ usage: undefined })] };
    const page = await open(report([flow('x', 'P', { cell: 'a' }), flow('x', 'P', { cell: 'b', each: partial })]));
    await page.getByLabel('Measure of cost').selectOption('Tokens');

    expect(await page.locator('.point.at-least').textContent()).toMatch(/^b: .*≥1\.0k tokens/);
  });

  test('shows an outage with the trials that never started, and replayed and skipped flows', async () => {
    const page = await open(reviewReport());

    expect(await result(page, 'deletes', 'gemini').innerText()).toContain('3 not counted, 2 never started');
    expect(await result(page, 'adds a flag', 'codex').innerText()).toContain('replayed');
    expect(await result(page, 'adds a flag', 'claude').innerText()).toMatch(/skipped.*pinned to codex/s);
  });

  test("shows a failed judge's reason and model, and scores and costs beside the baseline's", async () => {
    const page = await openFlow('riskiest', 'codex');

    expect(await textOf(page, '.step.target')).toMatch(/score 0\.30.*misses the migration.*judge-1/s);
    expect(await textOf(page, '.pane > header')).toMatch(
      /clarity\s+0\.80\s+0\.80.*19\.0k tokens\s+10\.0k tokens\s+\+90%/s,
    );
  });

  test("shows a question with its answer, a denial, a skill, a hook and a tool's result", async () => {
    const page = await openFlow('deletes', 'codex');
    expect(await textOf(page, '.step > summary')).toMatch(/1 question.*1 denial.*skill: migrations/s);
    await page.click('.step > summary');

    await eventually(() => textOf(page, '.step')).toMatch(
      /Drop the orders table\?.*No, archive it.*no such database.*No writes to production.*"tracker" did not start/s,
    );
    expect(await textOf(page, '.step')).not.toContain('AskUserQuestion');
  });

  test("names each role's agent, and the isolation", async () => {
    const page = await openFlow('patches', 'claude');
    expect(await textOf(page, '.facts')).toMatch(
      /author\s+codex author-1\s+reviewer\s+claude 2\.1\.358 big-2\s+Isolation\s+sandbox/,
    );
  });

  test('keeps opened steps over a reload', async () => {
    const page = await openFlow('patches', 'claude');
    await page.getByText('Review the patch').click();
    await eventually(() => page.url()).toContain('step=2');
    await page.reload();

    await eventually(() => openSteps(page)).toEqual([expect.stringContaining('Review the patch')]);
  });

  test('starts with the theme that was chosen last', async () => {
    const page = await open(reviewReport());
    await page.getByLabel('Switch between light and dark').click();
    const stored = await page.evaluate('JSON.stringify(localStorage)');
    // Chromium may lose the storage of a file that is reloaded at once.
    await page.addInitScript(`Object.assign(localStorage, ${stored})`);
    await page.reload();

    await eventually(() => page.evaluate('document.documentElement.style.colorScheme')).toBe('dark');
  });

  test('says when the address names a cell, a trial or a step that it lacks', async () => {
    const page = await openFlow('patches', 'claude');
    const url = page.url();
    for (const [extra, message] of [
      ['cell=nobody', 'no cell "nobody"'],
      ['trial=9', 'no trial 9'],
      ['step=7', 'no step 7'],
    ]) {
      await page.goto(`${url}&${extra}`);
      await eventually(() => page.getByRole('alert').allInnerTexts()).toEqual([expect.stringContaining(message)]);
    }
  });

  test('searches corrections, questions and approvals, and the counts follow', async () => {
    const page = await open(reviewReport());
    for (const [search, count] of [
      ['answer again', 3],
      ['orders archive', 2],
      ['backups', 2],
    ]) {
      await page.getByLabel('Search').fill(search);
      await eventually(() => page.getByLabel('Outcome').locator('a').first().textContent()).toBe(`all ${count}`);
    }
  });

  test('Enter opens the cell that matches, with the match marked and in view', async () => {
    const steps = [step({ text: `${'line\n'.repeat(300)}the needle (here)` })];
    const page = await open(report([flow('x', 'P', { cell: 'a' }), flow('x', 'P', { cell: 'b', each: { steps } })]));
    await page.getByLabel('Search').fill('(HERE)');
    await page.locator('.unwanted').waitFor();
    await page.keyboard.press('Enter');

    const mark = page.locator('.step mark');
    expect(await mark.innerText()).toBe('(here)');
    const { x, y } = await mark.boundingBox();
    expect(await page.evaluate(`document.elementFromPoint(${x + 2}, ${y + 2}).tagName`)).toBe('MARK');
  });

  test('a filter keeps the focus, and / leads from a flow to the search', async () => {
    const page = await open(reviewReport());
    await page.getByLabel('Outcome').getByText('failed').press('Enter');
    await eventually(() => page.locator('tbody tr').count()).toBe(1);
    expect(await textOf(page, ':focus')).toContain('failed');

    await page.click('.result.failed');
    await page.locator('.pane').waitFor();
    await page.keyboard.press('/');
    await eventually(() => page.evaluate('document.activeElement.type')).toBe('search');
  });

  test('↓ leaves a long text at its end, and scrolls the page past the last step', async () => {
    const long = 'line\n'.repeat(200);
    const steps = ['1', '2'].map(id => step({ id, name: `step ${id}`, prompt: long, text: long }));
    const page = await open(report([flow('x', 'P', { each: { steps } })]));
    await page.goto(`${page.url()}#file=a.flow.ts&flow=x&step=1,2`);
    const answer = page.locator('.step pre').nth(1);
    await answer.evaluate(element => (element.focus(), (element.scrollTop = element.scrollHeight)));

    await page.keyboard.press('ArrowDown');
    expect(await textOf(page, ':focus')).toContain('step 2');
    const before = await page.evaluate('scrollY');
    // Chromium drops the scroll of a key that comes before it has drawn the last one.
    await eventually(() => page.keyboard.press('ArrowDown').then(() => page.evaluate('scrollY'))).toBeGreaterThan(
      before,
    );
  });

  test('says that a trial was cut, and where its logs are', async () => {
    const page = await open(
      report([flow('x', 'P', { each: { logs: 'state/run-1', steps: [step({ text: 'x'.repeat(9) })], cut: true } })]),
    );
    await page.click('.result');
    expect(await textOf(page, '.pane')).toMatch(/Logs\s+state\/run-1.*were cut to fit/s);
  });
});

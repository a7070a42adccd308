import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { writeReports } from '../../reporter/files.ts';
import { tempDir } from '../support/project.ts';
import { findChromium } from './tools.ts';

const executablePath = findChromium();

export const hasBrowser = executablePath !== undefined;
export const eventually = read => expect.poll(read, { timeout: 20_000 });

/** One browser for the enclosing suite. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath })));
  afterAll(() => browser.close());

  /** Opens a report, and fails the test if the page throws, breaks its own content policy or loads anything. */
  async function open(result, options = {}) {
    const dir = tempDir('réport dir-');
    writeReports(dir, result, '');
    const page = await browser.newPage(options);
    const faults = [];
    page.on('pageerror', error => faults.push(error.message));
    page.on('console', message => faults.push(message.text()));
    page.on('request', request => request.url().includes('/report.html') || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(pathToFileURL(join(dir, 'report.html')).href);
    return page;
  }

  return { open, newPage: () => browser.newPage() };
}

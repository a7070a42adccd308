import { html } from './dom.ts';

const STORAGE_KEY = 'agenttaskflow-theme';

/** Switches between light and dark. The choice is kept for later reports, where the browser allows it. */
export function themeSwitch(): HTMLElement {
  const { style } = document.documentElement;
  const button = html('button', { 'aria-label': 'Switch between light and dark', title: 'Light or dark' }, '◐');
  withStorage(storage => (style.colorScheme = storage.getItem(STORAGE_KEY) ?? ''));
  button.addEventListener('click', () => {
    const isDark = style.colorScheme
      ? style.colorScheme === 'dark'
      : matchMedia('(prefers-color-scheme: dark)').matches;
    style.colorScheme = isDark ? 'light' : 'dark';
    withStorage(storage => storage.setItem(STORAGE_KEY, style.colorScheme));
  });
  return button;
}

function withStorage(use: (storage: Storage) => unknown): void {
  try {
    use(localStorage);
  } catch {
    // CI servers show artifacts in a sandbox that has no storage.
  }
}

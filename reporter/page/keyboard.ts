/** An action gives `false` to leave its key to the browser. */
const ACTIONS: Partial<Record<string, () => unknown>> = {
  '/': focusSearch,
  Escape: () => (find('.back')?.click(), false),
  '[': () => neighbouringTrial('previousElementSibling')?.click(),
  ']': () => neighbouringTrial('nextElementSibling')?.click(),
  ArrowDown: () => moveDown(1),
  j: () => moveDown(1),
  ArrowUp: () => moveDown(-1),
  k: () => moveDown(-1),
  ArrowRight: () => moveAcross(1),
  ArrowLeft: () => moveAcross(-1),
};
const RESULT = 'td:not(.unwanted) .result';

export function handleKey(event: KeyboardEvent): void {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLInputElement && key === 'Enter') return find(RESULT)?.click();
  if (target instanceof Element && usesKey(target, key)) return;
  const action = ACTIONS[key];
  if (action && action() !== false) event.preventDefault();
}

/** A field keeps its keys, and a long text keeps the arrows until it has scrolled to its end. */
function usesKey(target: Element, key: string): boolean {
  if (target.matches('pre')) {
    if (key === 'ArrowUp') return target.scrollTop > 0;
    return key === 'ArrowDown' && target.scrollTop + target.clientHeight < target.scrollHeight - 1;
  }
  return key !== 'Escape' && (target.matches('select') || (target.matches('input') && key !== 'ArrowDown'));
}

function find(selector: string): HTMLElement | null {
  return document.querySelector(selector);
}

function focusSearch(): void {
  const focus = (): void => find('input[type=search]')?.focus();
  const back = find('.back');
  if (!back) return focus();
  addEventListener('viewshown', focus, { once: true });
  back.click();
}

function neighbouringTrial(side: 'previousElementSibling' | 'nextElementSibling'): HTMLElement | undefined {
  return find('.trials [aria-current]')?.[side] as HTMLElement | undefined;
}

/** Along a column of the matrix, or from step to step. Past the last, the key scrolls the page. */
function moveDown(by: number): boolean {
  const column = document.activeElement?.closest('td')?.cellIndex;
  const results = column === undefined ? RESULT : `td:nth-child(${column + 1}) .result`;
  return moveAmong(document.querySelectorAll(`${results}, .step > summary, .group > summary`), by);
}

/** Along a row of the matrix, or into and out of a step. */
function moveAcross(by: number): void {
  const row = document.activeElement?.closest('.matrix tr');
  const details = document.activeElement?.closest('details');
  if (row) moveAmong(row.querySelectorAll('.result'), by);
  else if (details) details.open = by > 0;
}

function moveAmong(elements: NodeListOf<HTMLElement>, by: number): boolean {
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const from = document.activeElement ?? document.body;
  const stops = [...elements].filter(stop => stop.checkVisibility() && from.compareDocumentPosition(stop) & side);
  const next = stops.at(by > 0 ? 0 : -1);
  next?.focus();
  return next !== undefined;
}

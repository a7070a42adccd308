// The program inside report.html.
import { describeOutcomes } from '../../src/results/report/phrases.ts';
import { report, rowLoaded, rows } from './data.ts';
import { html, setChildren } from './dom.ts';
import { renderFlow } from './flow.ts';
import { handleKey } from './keyboard.ts';
import { Overview } from './overview.ts';
import { icon, quiet } from './parts.ts';
import { currentRoute, isRouteTo } from './route.ts';
import baseStyles from './styles/base.css';
import flowStyles from './styles/flow.css';
import overviewStyles from './styles/overview.css';
import { themeSwitch } from './theme.ts';

const title = `Flows ${report.outcome}`;
const main = html('main');
const overview = new Overview();
/** Where the reader was in the matrix on opening a flow. */
let leftAt: { scrollY: number; focused: Element | null } | undefined;

function renderHeader(): HTMLElement {
  const date = new Date(report.date).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  return html(
    'header',
    {},
    html('h1', { class: 'line' }, icon(report.outcome), title),
    quiet(`${describeOutcomes(report)} · ${date}`),
    themeSwitch(),
  );
}

async function showRoute(): Promise<void> {
  const route = currentRoute();
  const row = rows.find(candidate => isRouteTo(route, candidate));
  document.title = row ? `${row.name} · ${title}` : title;
  if (route.file === undefined) {
    await overview.show(route);
    if (overview.element.isConnected) return;
    setChildren(main, overview.element);
    if (leftAt?.focused instanceof HTMLElement) leftAt.focused.focus();
    scrollTo(0, leftAt?.scrollY ?? 0);
    dispatchEvent(new Event('viewshown'));
    return;
  }

  if (overview.element.isConnected) leftAt = { scrollY, focused: document.activeElement };
  const { hash } = location;
  if (row) await rowLoaded(row);
  // The reader has moved on meanwhile.
  if (location.hash !== hash) return;
  const notFound = html(
    'p',
    { class: 'empty' },
    'This report has no such flow. ',
    html('a', { href: '#' }, 'All flows'),
  );
  setChildren(main, row ? renderFlow(row, route, overview.href) : notFound);

  const target = main.querySelector('.pane:first-child .target');
  scrollTo(0, 0);
  (target?.querySelector('summary') ?? main.querySelector('h2'))?.focus({ preventScroll: true });
  const match = target?.querySelector('.body mark');
  if (match) match.scrollIntoView({ block: 'center' });
  else if (target && target.getBoundingClientRect().top > innerHeight * 0.7) target.scrollIntoView();
}

history.scrollRestoration = 'manual';
document.head.append(html('style', {}, baseStyles, overviewStyles, flowStyles));
document.body.append(renderHeader(), main);
addEventListener('hashchange', () => void showRoute());
addEventListener('keydown', handleKey);
void showRoute();

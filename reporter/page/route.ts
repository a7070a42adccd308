// What the page shows is all in the address, so that any view can be linked to, and Back works.
import type { FlowRow } from './data.ts';

export interface Route {
  /** The filters of the matrix. */
  search?: string;
  outcome?: string;
  /** An open flow. `occurrence` tells flows of one name apart. */
  file?: string;
  flow?: string;
  occurrence?: string;
  cell?: string;
  /** These count from 1. */
  trial?: string;
  /** The open steps, with commas between them, or `none`. */
  step?: string;
  /** The cell that is shown beside it. */
  beside?: string;
  besideTrial?: string;
  besideStep?: string;
}

export function currentRoute(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

let shownHash = location.hash;
addEventListener('hashchange', () => (shownHash = location.hash));

/** Notes a change of the present view in the address, unless the reader is already on the way to another. */
export function amendRoute(changes: Route): void {
  if (location.hash !== shownHash) return;
  history.replaceState(null, '', toHref({ ...currentRoute(), ...changes }));
  shownHash = location.hash;
}

export function toHref(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value)).toString()}`;
}

export function flowRoute({ file, name, occurrence }: FlowRow, cell: string): Route {
  return { file, flow: name, occurrence: occurrence > 0 ? String(occurrence) : undefined, cell };
}

export function isRouteTo(route: Route, row: FlowRow): boolean {
  return row.file === route.file && row.name === (route.flow ?? '') && row.occurrence === Number(route.occurrence ?? 0);
}

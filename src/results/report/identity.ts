/** What makes a flow the same flow from one run to the next. */
export interface FlowId {
  /** Relative to the project's root, with forward slashes. */
  file: string;
  /** With the names of its `describe` blocks. */
  name: string;
  cell: string;
}

export function flowKey({ file, name, cell }: FlowId): string {
  return JSON.stringify([file, name, cell]);
}

/** One flow across the matrix. */
export interface Row<Flow extends FlowId> {
  file: string;
  name: string;
  /** Counts from 0 among the flows of its file that have the same name. */
  occurrence: number;
  cells: Map<string, Flow>;
}

/** Lines the cells of each flow up, in the order in which the flows first appear. */
export function toRows<Flow extends FlowId>(flows: readonly Flow[]): Row<Flow>[] {
  const rows = new Map<string, Row<Flow>>();
  const seen = new Map<string, number>();
  for (const flow of flows) {
    const { file, name, cell } = flow;
    const key = flowKey(flow);
    const occurrence = seen.get(key) ?? 0;
    seen.set(key, occurrence + 1);

    const rowKey = JSON.stringify([file, name, occurrence]);
    const row = rows.get(rowKey) ?? { file, name, occurrence, cells: new Map<string, Flow>() };
    rows.set(rowKey, row);
    row.cells.set(cell, flow);
  }
  return [...rows.values()];
}

/** What the trials so far say of a pass rate, a score or a cost, from the worst to the best. */
const STATES = [
  // By more than chance explains.
  'worse',
  // They point to a drop, which more trials may decide.
  'doubtful',
  // The inconclusive trials would have decided it.
  'unknown',
  // Than the baseline, but within chance.
  'lower',
  'clear',
] as const;

export type State = (typeof STATES)[number];

export interface Finding {
  state: State;
  /** Such as `2/6 against 19/20`. */
  figures: string;
  pValue: number;
  /** How many trials a doubtful one needs next. */
  more?: number;
}

export function worstState(findings: readonly Finding[]): State {
  return STATES.find(state => findings.some(finding => finding.state === state)) ?? 'clear';
}

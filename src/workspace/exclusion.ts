import { type PathTest, globMatcher } from '../common/globs.ts';
import { seenFrom } from './paths.ts';

/** What a copy leaves out, as data that can cross threads. Each `from` is the folder that its globs start in. */
export interface Exclusion {
  /** The user's `exclude`. */
  named?: { from: string; globs: readonly string[] };
  /** For a copy of the project: its flow files, where they aren't named as usual. */
  flows?: { from: string; globs: readonly string[] };
}

export const FLOW_OR_RECORDING = /\.flow\.m?[jt]s$|(?:^|\/)__recordings__(?:\/|$)/;
/** Its groups make up the path of the file that the snapshot belongs to. */
const SNAPSHOT = /^(.*\/)?__snapshots__\/([^/]+?\.[cm]?[jt]sx?)(?:\.[^/]+)?\.snap$/s;

export function excludedBy({ named, flows }: Exclusion = {}): PathTest {
  const [isNamed, isOwnFlow] = [named, flows].map((rule): PathTest => {
    const matches = globMatcher(rule?.globs ?? []);
    return rule?.globs.length ? path => matches(seenFrom(rule.from, path)) : () => false;
  }) as [PathTest, PathTest];
  const isOfFlows: PathTest = path => FLOW_OR_RECORDING.test(path) || isOwnFlow(path);
  return path => isNamed(path) || (flows !== undefined && isOfFlows(path.replace(SNAPSHOT, '$1$2')));
}

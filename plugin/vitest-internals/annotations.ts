import { createMethodsRPC, type TestCase } from 'vitest/node';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';

export interface Annotation {
  type: string;
  message: string;
}

/**
 * Gives a finished test these annotations, in place of any that it has of the same `types`. The public
 * `context.annotate` costs a round trip per call, piles up over retries, and makes a GitHub notice of each step.
 */
export function replaceAnnotations(testCase: TestCase, types: readonly string[], annotations: Annotation[]): void {
  const { task } = withFields<{ task: { annotations: Annotation[] } }>(testCase, 'task');
  task.annotations = task.annotations.filter(({ type }) => !types.includes(type)).concat(annotations);
}

/** Annotates a running test as its own thread would, which a flow that waits for an agent blocks. */
export async function annotateRunningTest({ project, id }: TestCase, annotation: Annotation): Promise<void> {
  await createMethodsRPC(project).onTaskArtifactRecord(id, { type: 'internal:annotation', annotation });
}

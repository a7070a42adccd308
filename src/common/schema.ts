/** A [Standard Schema](https://standardschema.dev), such as one of Zod 4, Valibot or ArkType. */
export interface Schema<T = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => unknown;
    readonly types?: { readonly output: T } | undefined;
  };
}

/** What a schema gives for a value that fits. */
export type Output<S extends Schema> = NonNullable<S['~standard']['types']>['output'];

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | undefined)?.['~standard']?.validate === 'function';
}

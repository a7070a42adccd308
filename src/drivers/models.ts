/** Whether two names mean one model. A service may add a date, a region or a version to the name that was asked for. */
export function isSameModel(asked: string, answered: string): boolean {
  return baseName(asked) === baseName(answered);
}

function baseName(model: string): string {
  return model
    .toLowerCase()
    .replace(/^.*(?:\/|anthropic\.)/, '')
    .replace(/\[\w+\]$|-v\d+(?::\d+)?$/g, '')
    .replace(/[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest)$/, '');
}

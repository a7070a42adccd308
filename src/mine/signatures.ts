// Finds declarations by their looks, since a repository may be in any language and a prompt needs no more.

const NAME = String.raw`(?<name>[\p{L}_$][\p{L}\p{N}_$]*)`;
const MODIFIERS = String.raw`(?:(?:export|default|pub|async|static|public|abstract|declare) +)*`;
const CALLABLES = [
  String.raw`${MODIFIERS}(?:function[ *]+|def +|fn +|func +(?:\([^()]*\) *)?)${NAME} *(?=[(<])`,
  String.raw`(?:(?:export +)?(?:const|let|var) +|[\w.]+\.)${NAME} *= *(?:async *)?(?:function[ *\w]*(?=\()|(?=\([^()]*\)(?::[^=\n]+)? *=>))`,
  // A method.
  String.raw`(?<= |\t)${MODIFIERS}(?!(?:if|for|while|switch|catch|with|function|return)\b)${NAME}(?=\([^()]*\)(?::[^{\n]+)? *\{)`,
];
const OTHERS = [
  String.raw`${MODIFIERS}(?:class|enum|struct) +${NAME}`,
  String.raw`(?:export +(?:const|let|var|type|interface) +|(?:module\.)?exports\.)${NAME}`,
  // A constant of a Python module.
  String.raw`(?<![ \t])(?<name>[A-Z][A-Z\d_]+)(?= *[:=])`,
];
const atLineStart = (pattern: string): RegExp => new RegExp(String.raw`^[ \t]*${pattern}`, 'gmu');
const RESULT = /^(?::| *->) *(?:(?!=>)[^{\n;])+(?= *(?:\{|=>|;))/;
const RESULT_AFTER_ARROW = /^ *-> *[^:\n]+/;
const MAX_SIGNATURE_LENGTH = 1000;

/** By name, each declaration with its parameters and result type, and without its keywords or any of its body. */
export function signaturesIn(source: string): Map<string, string> {
  const found = new Map<string, string>();
  for (const pattern of [...CALLABLES, ...OTHERS]) {
    for (const match of source.matchAll(atLineStart(pattern))) {
      const { name } = match.groups as { name: string };
      const end = match.index + match[0].length;
      const rest = CALLABLES.includes(pattern)
        ? afterName(source.slice(end, end + MAX_SIGNATURE_LENGTH), /\bdef /.test(match[0]))
        : '';
      if (!found.has(name)) found.set(name, name + rest);
    }
  }
  return found;
}

function afterName(code: string, isPython: boolean): string {
  const text = code.replace(/\/\*.*?\*\/|(?<=\s)(?:\/\/|# )[^\n]*/gs, '');
  let depth = 0;
  for (const { 0: bracket, index } of text.matchAll(/[()]/g)) {
    if ((depth += bracket === '(' ? 1 : -1) > 0) continue;
    const result = (isPython ? RESULT_AFTER_ARROW : RESULT).exec(text.slice(index + 1))?.[0] ?? '';
    return (text.slice(0, index + 1) + result).replace(/\s+/g, ' ').replace(/\( /g, '(').replace(/,? \)/g, ')').trim();
  }
  return '(…)';
}

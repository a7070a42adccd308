export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

const logFactorials = [0];

/** The logarithm of the binomial coefficient, which itself overflows past a thousand trials. */
export function logChoose(n: number, k: number): number {
  for (let next = logFactorials.length; next <= n; next++)
    logFactorials.push(logFactorials[next - 1]! + Math.log(next));
  return logFactorials[n]! - logFactorials[k]! - logFactorials[n - k]!;
}

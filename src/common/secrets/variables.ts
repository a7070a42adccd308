import { orUndefined } from '../error-data.ts';
import type { Environment } from '../options.ts';
import { findShapes } from './shapes.ts';

/** A shorter value would turn up all over ordinary text. */
export const SHORTEST_SECRET = 6;

const SECRET_NAME =
  /(?:token|secrets?|passw(?:or)?ds?|passphrase|credentials?|(?:api|access|secret|private)_?keys?|(?:^|_)(?:key|pass|pat|auth|authorization|cookie|bearer)|_pwd|webhook(?:_url)?|connection_?string|custom_headers)\d*(?:_|$)/i;
const SETTING_NAME =
  /_(?:file|path|dir|sock|host|port|endpoint|id|name|user|username|email|type|mode|method|provider|store|backend|helper|region|domain|header|prefix|limit|budget|count|length|size|ttl|timeout|ms|seconds|enabled|version)$|(?:^|_)(?:public|publishable|cache|sort|primary|partition|config)_key(?:_\d+)?$/i;
const PASSWORD_NAME = /pass|pwd|(?:secret|token|key)$/i;
const ORDINARY_WORD =
  /^(?:true|false|yes|no|on|off|none|null|undefined|auto|always|never|default|enabled|disabled|required|optional|test|example|password|secret|postgres|unused|scripted|completed|failed|\d{0,5})$/i;
const PATH = /^(?:~?\/|\.\.?[/\\]|[a-z]:\\)/i;
// One random key in 64 starts with a slash.
const BASE64_KEY = /^(?=.*[a-z])(?=(?:[^A-Z]*[A-Z]){4})[A-Za-z\d+/]{20,}={0,2}$/;
const PLAIN_URL = /^https?:\/\/[^?#@]*$/;

/** Whether a variable holds a credential, by its name or by the shape of its value. */
export function isSecretVariable(name: string, value: string | undefined): boolean {
  return value !== undefined && (isNamedSecret(name, value.trim()) || findShapes(value).length > 0);
}

/** The texts in `env` that must not be shown. */
export function secretsOf(env: Environment): string[] {
  const secrets: string[] = [];
  for (const name of Object.keys(env)) {
    const value = env[name];
    if (value !== undefined && value.length >= SHORTEST_SECRET) secrets.push(...remembered(name, value));
  }
  return secrets;
}

const known = new Map<string, { value: string; secrets: string[] }>();

function remembered(name: string, value: string): string[] {
  let entry = known.get(name);
  if (entry?.value !== value) known.set(name, (entry = { value, secrets: secretsIn(name, value.trim()) }));
  return entry.secrets;
}

function secretsIn(name: string, value: string): string[] {
  const found = findShapes(value).flatMap(({ start, end }) => {
    const secret = value.slice(start, end);
    return [secret, percentDecoded(secret)];
  });
  if (isNamedSecret(name, value)) found.push(value, value.replace(/^(?:[\w-]+: *)?(?:bearer|basic) +/i, ''));
  return found.filter(secret => secret.length >= SHORTEST_SECRET && !ORDINARY_WORD.test(secret));
}

function isNamedSecret(name: string, value: string): boolean {
  if (!SECRET_NAME.test(name) || SETTING_NAME.test(name) || ORDINARY_WORD.test(value)) return false;
  if (/^[\d.]+$/.test(value)) return PASSWORD_NAME.test(name);
  if (PATH.test(value)) return BASE64_KEY.test(value);
  return !PLAIN_URL.test(value) || /webhook/i.test(name);
}

function percentDecoded(text: string): string {
  return orUndefined(() => decodeURIComponent(text)) ?? text;
}

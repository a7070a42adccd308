import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createMasker, isSecretVariable } from '../../src/common/secrets/index.ts';

const PASSWORD = 'p@ss "wörd"/\\ 42';
const env = { DB_PASSWORD: PASSWORD, SERVICE_TOKEN: 'abcdef123456', OTHER_KEY: '123456-and-more' };
const masker = createMasker(env);

// Built from parts, so that no scanner takes this file for a leak.
const filler = length => 'a1B2c3D4'.repeat(20).slice(0, length);
const keyLine = word => `-----${word} RSA PRIVATE KEY-----`;
const KEY = [keyLine('BEGIN'), filler(64), filler(64), 'ab==', keyLine('END')].join('\n');
const TOKENS = [
  `sk-ant-api03-${filler(40)}`,
  `ghp_${filler(36)}`,
  `github_pat_${filler(60)}`,
  `xoxb-${filler(30)}`,
  `npm_${filler(36)}`,
  `AKIA${filler(16).toUpperCase()}`,
  `eyJ${filler(17)}.eyJ${filler(30)}.${filler(43)}`,
  KEY,
];

function streamed(deltas) {
  const stream = masker.stream();
  return deltas.map(delta => stream.push(delta)).join('') + stream.flush();
}

describe('variables', () => {
  test.each([
    ['OPENAI_API_KEY', 'not-a-known-shape'],
    ['PGPASSWORD', 'hunter2'],
    ['MYSQL_PWD', '20481024'],
    ['npm_config__authToken', 'abcdefgh'],
    ['AWS_SECRET_ACCESS_KEY', `/${filler(39)}`],
    ['SLACK_WEBHOOK_URL', 'https://hooks.example.com/T1/B2/xyz'],
    ['HARMLESS', TOKENS[1]],
  ])('%s is secret', (name, value) => {
    expect(isSecretVariable(name, value)).toBe(true);
    expect(createMasker({ [name]: value }).text(`<${value}>`)).toBe('<***>');
  });

  test.each([
    ['MAX_THINKING_TOKENS', '8000'],
    ['TOKEN_LIMIT', '1000000'],
    ['GIT_AUTHOR_NAME', 'Some Author'],
    ['USE_TOKEN', 'true'],
    ['HAS_SECRET', '1'],
    ['PWD', '/home/me/project'],
    ['SSH_AUTH_SOCK', '/tmp/agent.sock'],
    ['GOOGLE_APPLICATION_CREDENTIALS', '/home/me/key.json'],
    ['AUTH_URL', 'https://example.com/login'],
    ['KEYBOARD_LAYOUT', 'dvorak'],
    ['GIT_CONFIG_KEY_0', 'safe.directory'],
    ['API_KEY', ''],
  ])('%s=%s is ordinary', (name, value) => {
    expect(isSecretVariable(name, value)).toBe(false);
    expect(createMasker({ [name]: value }).finds(`<${value}>`)).toBe(false);
  });

  test('the password in a URL variable is masked on its own too', () => {
    const url = 'postgres://app:s3cr%21et@db/main';
    expect(isSecretVariable('DATABASE_URL', url)).toBe(true);
    expect(createMasker({ DATABASE_URL: url }).text(`${url} s3cr!et`)).toBe('postgres://app:***@db/main ***');
  });

  test('a changed value is noticed', () => {
    createMasker({ A_TOKEN: 'first-value' });
    expect(createMasker({ A_TOKEN: 'second-value' }).text('first-value second-value')).toBe('first-value ***');
  });
});

describe.each([
  ['plain', text => text],
  ['JSON', text => JSON.stringify(text)],
  ['JSON twice', text => JSON.stringify(JSON.stringify(text))],
  ['URL-encoded', encodeURIComponent],
])('%s', (_, encode) => {
  test.each([PASSWORD, ...TOKENS])('hides secret %#', secret => {
    expect(masker.text(encode(`one\n${secret}\ntwo`))).toBe(encode('one\n***\ntwo'));
  });

  test('hides the password in a URL', () => {
    expect(masker.text(encode('https://me:p@ss@example.com/a'))).toBe(encode('https://me:***@example.com/a'));
  });
});

test('secrets that overlap leave nothing of either', () => {
  expect(masker.text('<abcdef123456-and-more>')).toBe('<***>');
});

test('a private key that was cut off is masked', () => {
  expect(masker.text(`${KEY.slice(0, 140)}\nDone.`)).toBe('***\nDone.');
});

test.each([
  'a task-that-has-a-very-long-hyphenated-name',
  'http://localhost:3000/a@b http://localhost:3000?to=a@b.example',
  'git@example.com:team/repo.git',
  `The file starts with ${keyLine('BEGIN')} and has no more in it.`,
])('leaves %j alone', text => {
  expect(masker.text(text)).toBe(text);
});

test('masks data deeply, and copies only what changes', () => {
  const clean = { list: [1, Number.NaN, null, 'some words'] };
  const data = { clean, [PASSWORD]: [{ token: TOKENS[0] }] };

  expect(masker.value(clean)).toBe(clean);
  expect(masker.value(data)).toEqual({ clean, '***': [{ token: '***' }] });
  expect(masker.value(data).clean).toBe(clean);
  expect(data[PASSWORD][0].token).toBe(TOKENS[0]);
  expect(JSON.stringify(masker.value(JSON.parse('{"__proto__":"abcdef123456"}')))).toBe('{"__proto__":"***"}');
});

test('data too deep to walk is hidden', () => {
  const deep = JSON.parse(`${'['.repeat(50_000)}"abcdef123456"${']'.repeat(50_000)}`);
  expect(JSON.stringify(masker.value(deep))).toMatch(/^\[+"\*\*\*"]+$/);
});

describe('a stream', () => {
  test('holds back only what may be a secret', () => {
    const stream = masker.stream();
    expect(stream.push('构建成功，测试完成')).toBe('构建成功，测试完成');
    expect(stream.push(' then abcd')).toBe(' then ');
    expect(stream.push('!')).toBe('abcd!');
    expect(stream.push(' abcdef')).toBe(' ');
    expect(stream.push('123456.')).toBe('***.');
    expect(stream.flush()).toBe('');
  });

  test('gives the masked whole, however the text is split', () => {
    const secrets = [...Object.values(env), ...TOKENS, 'https://me:pw@host', 'a://b:80?c@d'];
    const spelled = fc.constantFrom(...secrets, ...secrets.map(encodeURIComponent));
    const piece = fc.oneof(
      spelled,
      fc
        .tuple(spelled, fc.nat(60), fc.boolean())
        .map(([text, at, head]) => (head ? text.slice(0, at) : text.slice(at))),
      fc.constantFrom(' ', '\n', '\\n', '-', '.', '@', ':', '/', 'x', '%40', '"'),
    );
    fc.assert(
      fc.property(fc.array(piece), fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 }), (pieces, sizes) => {
        const text = pieces.join('');
        const deltas = [];
        for (let at = 0; at < text.length; at += deltas.at(-1).length) {
          deltas.push(text.slice(at, at + sizes[deltas.length % sizes.length]));
        }
        expect(streamed(deltas)).toBe(masker.text(text));
      }),
      { seed: 15, numRuns: 1000 },
    );
  });
});

// Quadratic time would need minutes for each of these.
test.each(['sk-', 'eyJ-', 'eyJaaaaaaaaa.', '://a:', ':', '%3A%2F%2Fa%3A', keyLine('BEGIN'), 'abcdef12345'])(
  'a megabyte of %j is no burden',
  unit => {
    const text = unit.repeat(1e6 / unit.length);
    expect(streamed(text.match(/.{1,200}/g)) === masker.text(text)).toBe(true);
  },
);

test.for([
  ["expected 'correct-horse-b…' to be 'corre…'", "expected '***…' to be 'corre…'"],
  ['correct-horse and correct-cow…', 'correct-horse and correct-cow…'],
  ['ghp_a1B2c3D4… is like ghp_…', '***… is like ghp_…'],
  ['redis://app:hunter2hun… or http://localhost:3000…', 'redis://app:***… or http://localhost:3000…'],
])('what a cut leaves of a secret is masked: %s', ([text, masked]) => {
  const masker = createMasker({ MY_PASSWORD: 'correct-horse-battery-staple' });
  const stream = masker.stream();

  expect(masker.text(text)).toBe(masked);
  expect(Array.from(text, character => stream.push(character)).join('') + stream.flush()).toBe(masked);
});

// The JSON encoding of OTLP over HTTP, and the standard variables that configure it.
import { randomBytes } from 'node:crypto';
import { unescape } from 'node:querystring';
import type { Environment } from '../../src/common/options.ts';

export type Attributes = Record<string, string | number | boolean | undefined>;

export interface Span {
  name: string;
  /** Milliseconds since the epoch. */
  start: number;
  end: number;
  attributes: Attributes;
  /** The span failed. Its message may be left out. */
  error?: { type: string; message?: string };
  events?: { name: string; attributes: Attributes }[];
  children?: Span[];
}

export interface Receiver {
  url: string;
  headers: Record<string, string>;
  timeoutMs: number;
  resource: Attributes;
}

const SPAN_KIND_INTERNAL = 1;
const STATUS_ERROR = 2;
/** OTLP tells whole numbers from fractions, and these are fractions even when they are 0 or 1. */
const FRACTIONS = /\.(score\.value|usd)$/;

export function readReceiver(env: Environment): Receiver {
  const setting = (name: string): string | undefined =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`];
  const base = (env.OTEL_EXPORTER_OTLP_ENDPOINT || 'http://localhost:4318').trim().replace(/\/$/, '');
  const resource = readPairs(env.OTEL_RESOURCE_ATTRIBUTES);
  return {
    url: env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || `${base}/v1/traces`,
    headers: readPairs(setting('HEADERS')),
    timeoutMs: Math.min(Math.max(Number.parseInt(setting('TIMEOUT') ?? ''), 0) || 10_000, 600_000),
    resource: { ...resource, 'service.name': env.OTEL_SERVICE_NAME || resource['service.name'] || 'agenttaskflow' },
  };
}

/** The body of one request. Each root span starts a trace. */
export function encodeTraces(roots: readonly Span[], resource: Attributes): string {
  const spans = roots.flatMap(root => encodeSpan(root, randomId(16)));
  const scopeSpans = [{ scope: { name: 'agenttaskflow' }, spans }];
  return JSON.stringify({ resourceSpans: [{ resource: { attributes: encodeAttributes(resource) }, scopeSpans }] });
}

function encodeSpan(span: Span, traceId: string, parentSpanId?: string): object[] {
  const { name, start, end, attributes, error, events = [], children = [] } = span;
  const spanId = randomId(8);
  const encoded = {
    traceId,
    spanId,
    parentSpanId,
    name: name.toWellFormed(),
    kind: SPAN_KIND_INTERNAL,
    startTimeUnixNano: toNanoseconds(start),
    endTimeUnixNano: toNanoseconds(end),
    attributes: encodeAttributes({ ...attributes, 'error.type': error?.type }),
    events: events.map(event => ({
      name: event.name,
      timeUnixNano: toNanoseconds(end),
      attributes: encodeAttributes(event.attributes),
    })),
    status: error && { code: STATUS_ERROR, message: error.message?.toWellFormed() },
  };
  return [encoded, ...children.flatMap(child => encodeSpan(child, traceId, spanId))];
}

function encodeAttributes(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]): object | [] => {
    if (value === undefined) return [];
    if (typeof value === 'string') return { key, value: { stringValue: value.toWellFormed() } };
    if (typeof value === 'boolean') return { key, value: { boolValue: value } };
    const isWhole = Number.isSafeInteger(value) && !FRACTIONS.test(key);
    return { key, value: isWhole ? { intValue: String(value) } : { doubleValue: value } };
  });
}

/** `a=1,b=two%20words`. */
function readPairs(text = ''): Record<string, string> {
  const pairs = text.split(',').flatMap(pair => {
    const [key = '', value] = pair.split(/=(.*)/s);
    return key.trim() && value !== undefined ? [[key.trim(), unescape(value.trim())] as const] : [];
  });
  return Object.fromEntries(pairs);
}

function randomId(bytes: number): string {
  return randomBytes(bytes).toString('hex');
}

function toNanoseconds(ms: number): string {
  return `${Math.round(ms)}000000`;
}

import { checked, TurnGuardError, wrongType } from '../errors.js';
import { native } from '../native/index.js';

/** Bytes go on the wire as base64, and core counts that without reading it. */
const BYTES = 'data:application/octet-stream;base64,';

const isBytes = (value: unknown): boolean => ArrayBuffer.isView(value) || value instanceof ArrayBuffer;

function wellFormedKeys(object: object): object {
  if (Array.isArray(object) || Object.keys(object).every((key) => key.isWellFormed())) return object;
  return Object.fromEntries(Object.entries(object).map(([key, member]) => [key.toWellFormed(), member]));
}

function asOnTheWire(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  // By now `toJSON` has turned a Buffer into a list of numbers, so look at the original.
  return isBytes(this[key]) ? BYTES : wellFormedKeys(value);
}

/**
 * Estimates the tokens in text, messages, tool schemas or a whole request, in any provider's shape.
 * It goes by the family of `model`, and without one errs high. An image counts a flat figure.
 */
export function estimateTokens(request: string | object, options: { model?: string | undefined }): number;
export function estimateTokens(request: string | object): number;
export function estimateTokens(request: string | object, options?: { model?: string | undefined }): number {
  // `list.map(estimateTokens)` passes an index here, so only a model's bare id is refused.
  if (typeof options === 'string') throw wrongType('options', 'an object: { model }', options);
  const model = options?.model ?? '';
  if (typeof model !== 'string') throw wrongType('model', 'a string', model);
  if (typeof request !== 'string' && (typeof request !== 'object' || request === null)) {
    throw wrongType('request', 'text, a list or an object', request);
  }
  let json: string;
  try {
    json = JSON.stringify(request, asOnTheWire) ?? 'null';
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : 'reading it threw';
    throw new TurnGuardError('invalid_argument', `request must be JSON data: ${why}`, { cause });
  }
  return checked(() => native.estimateTokens(json, model));
}

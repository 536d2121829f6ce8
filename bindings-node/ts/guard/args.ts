// A call's arguments as JSON text, which is how core takes them. They are seen as JSON.stringify
// sees them, but nothing is dropped that could tell two calls apart: a BigInt, NaN, a Map, bytes.

import { constants } from '../native/index.js';
import { isOpaque } from '../results/data.js';

/**
 * A string is the provider's raw text. `undefined` if `args` is cyclic, past a limit, throws when it is
 * read, or holds an object with nothing to see, such as a RegExp.
 */
export function argsJson(args: unknown): string | undefined {
  if (typeof args !== 'string') return write(args, true);
  return args.isWellFormed() ? args : args.replace(/\p{Cs}/gu, (lone) => JSON.stringify(lone).slice(1, -1));
}

/** As kimi-code sees them: a string is a value, and an object with nothing to see is `{}`. */
export function hostArgsJson(args: unknown): string | undefined {
  return write(args, false);
}

function write(root: unknown, refusesOpaque: boolean): string | undefined {
  let values = 0;
  const json = (value: unknown, depth: number): string => {
    if (++values > constants.maxArgValues) throw new RangeError('too many values');
    if (typeof value === 'string') return JSON.stringify(value);
    // The digits of a large double would be taken for an exact integer.
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
    if (typeof value !== 'object' || value === null) return String(value ?? null);
    if (depth >= constants.maxArgDepth) throw new RangeError('too deep');
    const items: string[] = [];
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++) items.push(json(jsonView(value[i], i), depth + 1));
      return `[${items}]`;
    }
    const keys = Object.keys(value);
    if (keys.length === 0 && refusesOpaque && isOpaque(value)) throw new TypeError('opaque');
    for (const key of keys) {
      const member = jsonView((value as Record<string, unknown>)[key], key);
      if (member !== undefined) items.push(`${JSON.stringify(key)}:${json(member, depth + 1)}`);
    }
    return `{${items}}`;
  };
  try {
    const seen = jsonView(root, '');
    return seen === undefined ? 'undefined' : json(seen, 0);
  } catch {
    return undefined;
  }
}

/** `value` as it is written; `undefined` if JSON has no place for it. */
function jsonView(value: unknown, key: string | number): unknown {
  if (typeof value !== 'object') {
    return typeof value === 'function' || typeof value === 'symbol' ? undefined : value;
  }
  if (value === null) return null;
  const { toJSON, constructor: type } = value as { toJSON?: unknown; constructor: unknown };
  if (typeof toJSON !== 'function' && (type === Object || type === Array)) return value;
  if (ArrayBuffer.isView(value)) return bytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  const seen: unknown = typeof toJSON === 'function' ? toJSON.call(value, String(key)) : value;
  if (seen instanceof Map || seen instanceof Set) return { '\0entries': [...seen] };
  if (seen instanceof ArrayBuffer) return bytes(Buffer.from(seen));
  if (seen instanceof Number || seen instanceof String || seen instanceof Boolean) return seen.valueOf();
  return typeof seen === 'object' ? seen : jsonView(seen, key);
}

function bytes(buffer: Buffer): object {
  return { '\0bytes': buffer.toString('latin1') };
}

// Flattens a value into one string, which `src/tape.rs` replays: a tag for each value, and after some
// a text with its length. It sees as JSON.stringify does, and also into a Map, a Set and a BigInt.

import { constants } from '../native/index.js';
import { isOpaque } from '../results/data.js';

/** The tape of a provider's raw JSON text. */
export function rawTape(json: string): string {
  return tagged('r', json);
}

/**
 * Empty if `root` is cyclic, past a limit, or throws when it is read. With `refusesOpaque`, also if it
 * holds an object with nothing to see, such as a RegExp, which agent-core takes for `{}`.
 */
export function tapeOf(root: unknown, refusesOpaque = false): string {
  let values = 0;
  const flatten = (value: unknown, depth: number): string => {
    if (++values > constants.maxArgValues) throw new RangeError('too many values');
    if (typeof value === 'string') return tagged('s', value);
    if (typeof value === 'number') return tagged('d', String(value));
    if (typeof value === 'bigint') return tagged('i', String(value));
    if (typeof value === 'boolean') return value ? 't' : 'f';
    if (value === null || value === undefined) return 'n';
    if (depth >= constants.maxArgDepth) throw new RangeError('too deep');
    let inner = '';
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++) inner += flatten(jsonView(value[i], i), depth + 1);
      return `[${inner}]`;
    }
    const keys = Object.keys(value);
    if (keys.length === 0 && refusesOpaque && isOpaque(value)) throw new TypeError('opaque');
    for (const key of keys) {
      const member = jsonView((value as Record<string, unknown>)[key], key);
      if (member !== undefined) inner += tagged(':', key) + flatten(member, depth + 1);
    }
    return `{${inner}}`;
  };
  try {
    const seen = jsonView(root, '');
    return seen === undefined ? 'u' : flatten(seen, 0);
  } catch {
    return '';
  }
}

function tagged(tag: string, text: string): string {
  return tag + String.fromCharCode(text.length >>> 16, text.length & 0xffff) + text;
}

/** `value` as it is keyed; `undefined` if JSON has no place for it. */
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

// JavaScript's values as text, with nothing left out that JSON.stringify would drop.

import { inspect, types } from 'node:util';
import { native } from '../native/index.js';

type Bytes = Uint8Array | DataView | ArrayBufferLike;

export function isBytes(value: unknown): value is Bytes {
  return types.isUint8Array(value) || types.isDataView(value) || types.isAnyArrayBuffer(value);
}

/** A string or bytes as they are, and anything else as its JSON text. */
export function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (!isBytes(value)) return jsonText(value);
  const view = ArrayBuffer.isView(value) ? value : new Uint8Array(value);
  return native.textOfBytes(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
}

export function jsonText(value: unknown): string {
  try {
    return JSON.stringify(value, asData) ?? '';
  } catch {
    // It is cyclic, or holds a getter that throws. `inspect` runs none of its code.
    return inspect(value, { depth: 64, maxArrayLength: null, maxStringLength: null, customInspect: false });
  }
}

/** What `jsonText` writes for `value`, one level deep. */
export function dataOf(value: unknown): unknown {
  return asData.call({ value }, 'value', (value as { toJSON?(): unknown } | undefined)?.toJSON?.() ?? value);
}

function asData(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  // A Buffer's `toJSON` has run already.
  const given = (value as { type?: unknown }).type === 'Buffer' ? this[key] : value;
  if (isBytes(given)) return asText(given);
  if (types.isMap(value)) {
    return [...value.keys()].every((name) => typeof name === 'string')
      ? Object.fromEntries(value)
      : [...value];
  }
  if (types.isNativeError(value)) return { ...value, name: value.name, message: value.message };
  if (types.isRegExp(value)) return String(value);
  return isCollection(value) ? [...value] : value;
}

/** Such as a Set, a typed array or Headers. Reading an iterator would use it up. */
function isCollection(value: object): value is Iterable<unknown> {
  if (types.isTypedArray(value)) return true;
  return !Array.isArray(value) && Symbol.iterator in value && !('next' in value) && isOpaque(value);
}

/** Whether `value` is an instance with no field to see, such as a Blob or a stream. */
export function isOpaque(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  // Another realm's plain objects have another prototype.
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  return !isPlain && Object.keys(value).length === 0;
}

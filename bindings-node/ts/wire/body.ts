// A request's body on its way to core and back. A large one must not hold up the event loop.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { TurnGuardError, wrongType } from '../errors.js';
import { describe } from '../options/config.js';

/** So much takes a few milliseconds. The event loop turns between two slices. */
export const SLICE_LENGTH = 4 << 20;

/** The most that providers accept. Decoding more would take too long. */
const MAX_TEXT_BYTES = 32 << 20;

/** What was given to `fetch` as a body. A form or a stream is left unread. */
export async function contentOf(body: unknown): Promise<string | Uint8Array | undefined> {
  if (typeof body === 'string') return body;
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  if (body instanceof Request || body instanceof Blob) return new Uint8Array(await body.arrayBuffer());
  return undefined;
}

/** Text stays text, since a `fetch` that logs or signs may expect that. */
export function inFormOf(given: unknown, changed: Uint8Array): string | Uint8Array<ArrayBuffer> {
  const isText = typeof given === 'string' && changed.length <= MAX_TEXT_BYTES;
  return isText ? new TextDecoder().decode(changed) : (changed as Uint8Array<ArrayBuffer>);
}

/** `JSON.stringify(body)`, a message at a time. */
export async function jsonPieces(body: unknown): Promise<string[]> {
  if (typeof body !== 'object' || body === null) throw wrongType('body', 'an object', body);
  const pieces: string[] = [];
  let length = 0;
  try {
    for (const piece of stringify(body)) {
      pieces.push(piece);
      length += piece.length;
      if (length > SLICE_LENGTH) length = await nextTurn(0);
    }
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `body must be JSON data: ${describe(cause)}`, { cause });
  }
  return pieces;
}

/** The lists come last. Core answers with a patch, so the order of the keys does not matter. */
function* stringify(body: object): Generator<string> {
  if (Array.isArray(body) || 'toJSON' in body) return yield JSON.stringify(body) ?? 'null';
  const members = Object.entries(body);
  const rest = JSON.stringify(Object.fromEntries(members.filter(([, value]) => !Array.isArray(value))));
  yield rest.slice(0, -1);
  let comma = rest === '{}' ? '' : ',';
  for (const [key, list] of members.filter(([, value]) => Array.isArray(value))) {
    yield `${comma}${JSON.stringify(key)}:[`;
    for (const [at, item] of list.entries()) yield (at > 0 ? ',' : '') + (JSON.stringify(item) ?? 'null');
    yield ']';
    comma = ',';
  }
  yield '}';
}

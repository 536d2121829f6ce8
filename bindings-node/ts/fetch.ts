// The wire guard, for any client that takes a `fetch`.

import { TurnGuardError } from './errors.js';
import { native } from './native/index.js';
import { plainCopy } from './options/config.js';
import { Exchange } from './wire/exchange.js';
import { WireGuard, type WireOptions } from './wire/guard.js';

export type GuardFetchOptions = WireOptions & {
  /** What sends the requests. The default is the global one, as it is now. */
  readonly fetch?: typeof fetch | undefined;
};

/**
 * A `fetch` that prepares each model request, corrects a refused cap, learns the window from an
 * overflow, and hangs up on a reply that runs away. Other requests pass as they are.
 */
export function guardFetch(options?: GuardFetchOptions): typeof fetch {
  const { fetch: given, ...rest } = plainCopy('options', options ?? {});
  const inner = given ?? globalThis.fetch;
  if (typeof inner !== 'function') {
    throw new TurnGuardError('invalid_option', `fetch must be a function, but is of type ${typeof inner}`);
  }
  const guard = new WireGuard(rest);

  return async (input, init) => {
    const request = input instanceof Request ? input : undefined;
    const headers = new Headers(init?.headers ?? request?.headers);
    const route = native.routeOf(init?.method ?? request?.method ?? 'GET', request?.url ?? `${input}`, [
      ...headers,
    ]);
    const body = route && (await bytesOf(init?.body ?? request?.clone()));
    if (!route || !body) return inner(input, init);

    let tries = 0;
    const send = (changed: string | null): Promise<Response> => {
      tries += 1;
      // A Request gives its body only once.
      if (changed === null) return inner(input, request && tries > 1 ? { ...init, body } : init);
      const sent = { ...init, body: typeof init?.body === 'string' ? changed : Buffer.from(changed) };
      if (!headers.has('content-length')) return inner(input, sent);
      const resized = new Headers(headers);
      resized.set('content-length', `${Buffer.byteLength(changed)}`);
      return inner(input, { ...sent, headers: resized });
    };
    return new Exchange(guard, route, body, send, init?.signal ?? request?.signal).run();
  };
}

/** A form or a stream is an upload. */
async function bytesOf(body: unknown): Promise<Uint8Array | undefined> {
  if (typeof body === 'string') return Buffer.from(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  return body instanceof Request ? new Uint8Array(await body.arrayBuffer()) : undefined;
}

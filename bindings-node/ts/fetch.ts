// The wire guard, for any client that takes a `fetch`.

import { TurnGuardError } from './errors.js';
import { native } from './native/index.js';
import { plainCopy } from './options/config.js';
import { contentOf, inFormOf } from './wire/body.js';
import { Exchange, type Send } from './wire/exchange.js';
import { WireGuard, type WireOptions } from './wire/guard.js';

export type GuardFetchOptions = WireOptions & {
  /** What sends the requests. The default is the global one, as it is now. */
  readonly fetch?: typeof fetch | undefined;
};

/**
 * A `fetch` that prepares each model request, sends it again if the server refuses its cap or its
 * size, ends a stopped turn, and hangs up on a reply that runs away. Other requests pass as they are.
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
    const [method, url] = [init?.method ?? request?.method ?? 'GET', request?.url ?? `${input}`];
    const handle = native.newExchange(guard.handle, method, url, [...headers]);
    if (!handle) return inner(input, init);

    const body = await contentOf(init?.body ?? request?.clone());
    const send: Send = (changed, replaced) => {
      // A Request gives its body only once.
      const resent = request?.bodyUsed ? body : undefined;
      if (changed === null && !resent && replaced.length === 0) return inner(input, init);
      const sent: RequestInit = { ...init };
      if (changed !== null) sent.body = inFormOf(body, changed);
      else if (resent) sent.body = resent;
      if (replaced.length > 0) sent.headers = new Headers(Object.fromEntries([...headers, ...replaced]));
      return inner(input, sent);
    };
    return new Exchange(guard.config, handle, send).run(body);
  };
}

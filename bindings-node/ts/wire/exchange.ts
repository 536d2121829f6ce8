// One request and its response, on their way through core.

import { native, type RouteHandle } from '../native/index.js';
import { emit } from '../options/config.js';
import type { WireGuard } from './guard.js';

/** Sends the request with this body, or as it came. */
export type Send = (body: string | null) => Promise<Response>;

export class Exchange {
  readonly #handle: ReturnType<typeof native.newExchange>;

  constructor(
    private readonly guard: WireGuard,
    route: RouteHandle,
    body: Uint8Array,
    private readonly send: Send,
    private readonly signal: AbortSignal | null | undefined,
  ) {
    this.#handle = native.newExchange(guard.handle, route, body);
  }

  async run(): Promise<Response> {
    let isHandedOn = false;
    try {
      await this.#sendsAgain();
      for (;;) {
        const [response, handling] = await this.#send();
        if (handling === 'pass') return response;
        if (response.ok) {
          isHandedOn = true;
          // Headers go out at once, even for a reply that is read whole: a client's timeout ends with them.
          return withBody(response, handling === 'watch' ? this.#watched(response) : this.#whole(response));
        }
        // If the copy cannot be read, the client finds that out from the original.
        if (!(await this.#read(response.clone()).catch(() => null)) || !(await this.#sendsAgain()))
          return response;
      }
    } finally {
      if (!isHandedOn) this.#end();
    }
  }

  async #sendsAgain(): Promise<boolean> {
    const next = await this.guard.complete((stored) => native.advanceExchange(this.#handle, stored));
    this.#report();
    return next === 'send';
  }

  async #send(): Promise<[Response, string]> {
    const response = await this.send(native.bodyToSend(this.#handle));
    const handling = native.receiveResponse(
      this.#handle,
      response.status,
      response.headers.get('content-type') ?? '',
    );
    // node-fetch has a body of another kind.
    return [response, response.body instanceof ReadableStream ? handling : 'pass'];
  }

  async #read(response: Response): Promise<Uint8Array> {
    const body = new Uint8Array(await response.arrayBuffer());
    native.receiveBody(this.#handle, body);
    return body;
  }

  #whole(response: Response): ReadableStream<Uint8Array> {
    const reader = new AbortController();
    const first = new Response(response.body?.pipeThrough(new TransformStream(), reader));
    return new ReadableStream({
      start: async (controller) => {
        try {
          controller.enqueue(await this.#bestOf(await this.#read(first)));
          controller.close();
        } finally {
          this.#end();
        }
      },
      cancel: (reason) => reader.abort(reason),
    });
  }

  /** `reply` stands unless a later try is answered too. */
  async #bestOf(reply: Uint8Array): Promise<Uint8Array> {
    let best = reply;
    try {
      while (await this.#sendsAgain()) {
        const [response] = await this.#send();
        const body = await this.#read(response);
        if (response.ok) best = body;
      }
    } catch (error) {
      if (this.signal?.aborted) throw error;
    }
    return best;
  }

  #watched(response: Response): ReadableStream<Uint8Array> {
    const reader = (response.body as ReadableStream<Uint8Array>).getReader();
    const hangUp = (reason?: unknown): Promise<void> => {
      this.#end();
      return reader.cancel(reason).catch(() => {});
    };
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const { value: chunk } = await reader.read();
      const last = chunk && native.receiveChunk(this.#handle, chunk);
      this.#report();
      if (chunk) controller.enqueue(last ?? chunk);
      if (chunk && !last) return;
      void hangUp();
      controller.close();
    };
    const failed = (error: unknown): never => {
      this.#end();
      throw error;
    };
    return new ReadableStream({ pull: (it) => pull(it).catch(failed), cancel: hangUp }, { highWaterMark: 0 });
  }

  #end(): void {
    native.endExchange(this.#handle);
    this.#report();
  }

  #report(): void {
    for (const event of JSON.parse(native.exchangeEvents(this.#handle))) emit(this.guard.config, event);
  }
}

function withBody(response: Response, body: ReadableStream<Uint8Array>): Response {
  const { status, statusText, url, redirected, type } = response;
  const headers = new Headers(response.headers);
  headers.delete('content-length');
  const kept = { url: { value: url }, redirected: { value: redirected }, type: { value: type } };
  return Object.defineProperties(new Response(body, { status, statusText, headers }), kept);
}

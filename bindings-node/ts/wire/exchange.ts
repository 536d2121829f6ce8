// Moves one request's bytes between the caller, core and the network. Core decides what they are.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { native } from '../native/index.js';
import { type Config, emit } from '../options/config.js';
import { finish } from '../results/task.js';
import { SLICE_LENGTH } from './body.js';

type HeaderList = [name: string, value: string][];

/** Sends the request with this body, or as it came, and with these headers in place of its own. */
export type Send = (body: Uint8Array | null, headers: HeaderList) => Promise<Response>;

type Step =
  | { action: 'send'; headers: HeaderList }
  | { action: 'refuse'; status: number; body: string }
  | { action: 'finish' };

export class Exchange {
  /** The latest response, and whether its body is to go through core. */
  #response: Response | undefined;
  #isRelayed = false;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(
    private readonly config: Config,
    private readonly handle: NonNullable<ReturnType<typeof native.newExchange>>,
    private readonly send: Send,
  ) {}

  async run(body: string | Uint8Array | undefined): Promise<Response> {
    try {
      await this.#push(body ?? '');
      await this.#sendUntilAccepted();
    } finally {
      if (!this.#isRelayed) this.#end();
    }
    // The head goes out at once, even for a reply that is read whole: a client's timeout may end with it.
    const response = this.#response as Response;
    return this.#isRelayed ? withBody(response, this.#stream()) : response;
  }

  async #push(body: string | Uint8Array): Promise<void> {
    for (let start = 0; start < body.length; ) {
      if (start > 0) await nextTurn();
      let end = start + SLICE_LENGTH;
      const isText = typeof body === 'string';
      if (isText && (body.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
      native.pushBody(this.handle, isText ? Buffer.from(body.slice(start, end)) : body.subarray(start, end));
      start = end;
    }
  }

  async #sendUntilAccepted(): Promise<void> {
    this.#isRelayed = false;
    for (;;) {
      const step = await finish<Step>(this.config, native.advanceExchange(this.handle));
      this.#report();
      if (step.action === 'finish') return;
      if (step.action === 'refuse') {
        const headers = { 'content-type': 'application/json' };
        this.#response = new Response(step.body, { status: step.status, headers });
        return;
      }
      this.#hangUp();
      const response = await this.send(native.takeBody(this.handle), step.headers);
      [this.#response, this.#reader] = [response, undefined];
      const type = response.headers.get('content-type') ?? '';
      const handling = native.onResponse(this.handle, response.status, type);
      // node-fetch has a body of another kind.
      if (response.body && !(response.body instanceof ReadableStream)) return;
      this.#isRelayed = handling === 'relay' && response.body !== null;
      if (handling === 'pass' || this.#isRelayed) return;
      native.onErrorBody(this.handle, await startOfBody(response));
    }
  }

  #stream(): ReadableStream<Uint8Array> {
    const output = this.#output();
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const { value, done } = await output.next();
      if (done) controller.close();
      else controller.enqueue(value);
    };
    const cancel = (reason: unknown): void => {
      this.#end();
      this.#hangUp(reason);
    };
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  }

  async *#output(): AsyncGenerator<Uint8Array, void> {
    try {
      while (this.#isRelayed) {
        this.#reader = this.#response?.body?.getReader();
        for (;;) {
          const chunk = (await this.#reader?.read())?.value;
          if (!chunk || !native.onChunk(this.handle, chunk)) break;
          yield* this.#take();
        }
        this.#hangUp();
        await this.#sendUntilAccepted();
      }
    } catch (error) {
      if (!native.onFailure(this.handle)) throw error;
    } finally {
      this.#end();
      this.#hangUp();
    }
    yield* this.#take();
  }

  #take(): Uint8Array[] {
    this.#report();
    const output = native.takeOutput(this.handle);
    return output ? [output] : [];
  }

  #hangUp(reason?: unknown): void {
    (this.#reader ?? this.#response?.body)?.cancel(reason).catch(() => {});
  }

  #end(): void {
    native.endExchange(this.handle);
    this.#report();
  }

  #report(): void {
    for (const event of JSON.parse(native.exchangeEvents(this.handle))) emit(this.config, event);
  }
}

/** As much as comes in time, read from a copy. If that fails, the caller finds out from the original. */
async function startOfBody(response: Response): Promise<Uint8Array> {
  const reader = response.clone().body?.getReader();
  const stop = (): void => void reader?.cancel().catch(() => {});
  const timer = setTimeout(stop, native.ERROR_BODY_SECONDS * 1000);
  const chunks: Uint8Array[] = [];
  for (let length = 0; length < native.ERROR_BODY_BYTES; ) {
    const chunk = (await reader?.read().catch(() => undefined))?.value;
    if (!chunk) break;
    chunks.push(chunk);
    length += chunk.length;
  }
  clearTimeout(timer);
  stop();
  return Buffer.concat(chunks);
}

function withBody(response: Response, body: ReadableStream<Uint8Array>): Response {
  const { status, statusText, url, redirected, type } = response;
  const headers = new Headers(response.headers);
  headers.delete('content-length');
  const kept = { url: { value: url }, redirected: { value: redirected }, type: { value: type } };
  return Object.defineProperties(new Response(body, { status, statusText, headers }), kept);
}

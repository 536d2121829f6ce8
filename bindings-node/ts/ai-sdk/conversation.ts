// One run's messages, on their way to core and back.

import { ContextOverflowError } from '../cap/guard.js';
import { errorJson } from '../cap/provider-errors.js';
import { type AdapterRun, type AdapterSetup, native, type Work } from '../native/index.js';
import { type Config, emit } from '../options/config.js';
import { jsonText } from '../results/data.js';
import { finish } from '../results/task.js';
import type { TurnGuardEvent } from '../types.js';
import { identify, read, write } from './messages.js';
import type { Attempt, Failure, NextMove } from './outline.js';
import type { Message, OfferedTool } from './shapes.js';

/** A new one that is given the same history makes the same requests, so it is never stored. */
export class Conversation {
  readonly #run: AdapterRun;
  #messages: readonly Message[] = [];
  /** What identifies each message that core has been told, and how many parts each of its pieces has. */
  readonly #told: { readonly identity: readonly unknown[]; readonly partCounts: number[] }[] = [];

  constructor(
    setup: AdapterSetup,
    private readonly config: Config,
  ) {
    this.#run = new native.AdapterRun(setup);
  }

  readonly report = (event: TurnGuardEvent): void => emit(this.config, event);

  /** Begins a model call. `request` and `call` are core's `RequestInfo` and `CallInfo`. */
  async begin<Request extends { readonly tools: readonly OfferedTool[] }>(
    messages: readonly Message[],
    request: Request,
    call: object,
  ): Promise<void> {
    const differs = messages.findIndex((it, at) => !areIdentical(identify(it), this.#told[at]?.identity));
    const unchanged = differs < 0 ? messages.length : differs;
    this.#messages = messages;
    this.#told.length = unchanged;
    const parts = messages.slice(unchanged).map((message) => {
      const pieces = read(message, request.tools);
      this.#told.push({ identity: identify(message), partCounts: pieces.map(({ length }) => length) });
      return pieces.flat().map(forCore);
    });
    await this.#finish(this.#run.begin(unchanged, parts, forCore(request), forCore(call)));
  }

  async nextRequest(): Promise<Attempt & { readonly messages: Message[] }> {
    const attempt = await this.#finish<Attempt>(this.#run.nextRequest());
    const edits = new Map(attempt.edits.map((edit) => [edit.message, edit]));
    const messages = this.#messages.flatMap((message, at) => {
      const edit = edits.get(at);
      return edit ? write(message, edit, this.#told[at]?.partCounts ?? []) : message;
    });
    return { ...attempt, messages };
  }

  /** Takes a piece of the streamed reply. True: hang up, and end it as if it hit its cap. */
  onDelta(part: 'text' | 'thinking' | 'call', piece: string, tool = '', callId = ''): boolean {
    const hangsUp = this.#run.onDelta(part, piece, tool, callId);
    this.#reportEvents();
    return hangsUp;
  }

  onReply(reply: object, canResend: boolean): Promise<NextMove> {
    return this.#finish(this.#run.onReply(forCore(reply), canResend));
  }

  /** Throws `error` if nothing helps, or with `cap` a `ContextOverflowError` if only compaction would. */
  async onError(error: unknown, canResend: boolean): Promise<NextMove> {
    const move = await this.#finish<NextMove | Failure>(this.#run.onError(errorJson(error), canResend));
    if (move.action !== 'fail') return move;
    throw move.overflow
      ? new ContextOverflowError(move.overflow.message, { ...move.overflow, cause: error })
      : error;
  }

  /** `null` if the history does not hold that output. */
  async readSavedOutput(args: unknown): Promise<string | null> {
    return finish(this.config, this.#run.readSavedOutput(jsonText(args)));
  }

  async #finish<T>(work: Work): Promise<T> {
    const value = await finish<T>(this.config, work);
    this.#reportEvents();
    return value;
  }

  #reportEvents(): void {
    for (const event of JSON.parse(this.#run.takeEvents())) this.report(event);
  }
}

function areIdentical(values: readonly unknown[], others: readonly unknown[] | undefined): boolean {
  return values.length === others?.length && values.every((value, at) => Object.is(value, others[at]));
}

/** Core lets pass what it cannot read. */
function forCore(value: object): string {
  try {
    return JSON.stringify(value, asSent);
  } catch {
    return '';
  }
}

/** Bytes are media, which a provider gets as base64. */
function asSent(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const own = this[key];
  if (own instanceof Uint8Array)
    return Buffer.from(own.buffer, own.byteOffset, own.length).toString('base64');
  return typeof value === 'string' ? value.toWellFormed() : value;
}

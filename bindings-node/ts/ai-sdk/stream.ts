// Passes a streamed reply on as it comes, and holds back only what core's ruling may change.

import type { ModelCall, Reply } from './call.js';
import { isCall } from './messages.js';
import type { NextMove, Ruling } from './outline.js';
import type { Ending, Piece } from './shapes.js';

/** A stream that has passed on only these can start again unnoticed. */
const PREAMBLE = ['stream-start', 'response-metadata', 'raw'];
const CLOSING_ID = 'turnguard-stopped';

type Opened = { readonly stream: ReadableStream<Piece> };

export async function stream(call: ModelCall): Promise<Opened> {
  const open = () => call.send((request) => call.model.doStream(request));
  // No reply has come yet that could stand in for a failure.
  const { accepted } = (await open()) as { accepted: Opened };
  let reader = accepted.stream.getReader();
  let reply = new StreamedReply(call);
  /** The latest that came to its end. */
  let finished: StreamedReply | undefined;
  let isRetry = false;

  async function take(piece: Piece): Promise<Piece[]> {
    if (piece.type === 'stream-start' && isRetry) return [];
    if (piece.type === 'error' && !reply.isSettled) {
      const move = await call.conversation.onError(piece.error, !reply.hasBegun);
      return reply.hasBegun ? [...reply.abandon(), piece] : follow(move);
    }
    const passed = reply.take(piece);
    if (reply.isSettled || !reply.whole) return passed;
    finished = reply;
    return [...passed, ...(await follow(await call.onReply(reply.whole, !reply.hasBegun)))];
  }

  async function follow(move: NextMove): Promise<Piece[]> {
    // A stream that has finished is read to its end, since a middleware may act on that.
    if (move.action === 'resend' || finished !== reply || reply.hasRunAway) await reader.cancel();
    if (move.action === 'deliver') return finished?.deliver(move) ?? [];
    const sent = await open();
    if (!('accepted' in sent)) return follow(sent);
    [reader, reply, isRetry] = [sent.accepted.stream.getReader(), new StreamedReply(call), true];
    return [];
  }

  const guarded = new ReadableStream<Piece>({
    async pull(controller) {
      for (let pieces: Piece[] = []; pieces.length === 0; ) {
        const { value: piece } = await reader.read();
        const failed = (error: unknown): Piece[] => [...reply.abandon(), { type: 'error', error }];
        pieces = piece ? await take(piece).catch(failed) : reply.abandon();
        for (const it of pieces) controller.enqueue(it);
        if (!piece) return controller.close();
      }
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return { ...accepted, stream: guarded };
}

class StreamedReply {
  /** Some of it has reached the caller. */
  hasBegun = false;
  hasRunAway = false;
  /** It has been delivered or has failed, so core hears no more of it. */
  isSettled = false;
  /** Once it has ended: the reply as `doGenerate` would give it. */
  whole: Reply | undefined;
  readonly #content: Piece[] = [];
  readonly #held: Piece[] = [];
  /** The `-end` of each block that is still open. */
  readonly #ends = new Map<string, Piece>();
  /** The calls whose input is being written, by id. */
  readonly #unfinished = new Map<string | undefined, Piece & { input: string }>();

  constructor(private readonly call: ModelCall) {}

  /** Returns the pieces that may go on now. */
  take(piece: Piece): Piece[] {
    if (this.isSettled) return this.#withoutLateCalls([piece]);
    if (PREAMBLE.includes(piece.type)) return [piece];
    if (piece.type === 'finish') return this.#end(piece as Piece & Ending);
    this.hasRunAway = this.#record(piece);
    const passed = this.#pass(piece);
    if (!this.hasRunAway) return passed;
    const ending: Ending =
      this.call.model.specificationVersion === 'v2'
        ? { finishReason: 'length', usage: {} }
        : { finishReason: { unified: 'length' }, usage: { inputTokens: {}, outputTokens: {} } };
    return [...passed, ...[...this.#ends.values()].flatMap((end) => this.#pass(end)), ...this.#end(ending)];
  }

  /** Returns what was held, when no ruling will come. */
  abandon(): Piece[] {
    this.isSettled = true;
    return this.#withoutLateCalls(this.#held.splice(0));
  }

  deliver(ruling: Ruling): Piece[] {
    this.isSettled = true;
    const { content: _, ...given } = this.whole as Reply;
    const { revise, closing: delta, ending } = this.call.deliver(this.whole as Reply, ruling);
    // A client may never make a call of input that the cap cut. The model must hear of it all the same.
    const cut = [...this.#unfinished.values()].flatMap((own) => revise(own).filter((it) => it !== own));
    const closing = delta
      ? [{ type: 'text-start' }, { type: 'text-delta', delta }, { type: 'text-end' }]
      : [];
    return [
      ...this.#held.splice(0).flatMap(revise),
      ...cut,
      ...closing.map((piece) => ({ ...piece, id: CLOSING_ID })),
      { ...given, ...ending, type: 'finish' },
    ];
  }

  /** Returns whether to hang up. */
  #record(piece: Piece): boolean {
    const { type, id = '', delta = '' } = piece;
    const [, block = '', phase] = /^(.*)-(start|delta|end)$/.exec(type) ?? [];
    if (phase === 'start') this.#ends.set(block + id, { type: `${block}-end`, id });
    if (phase === 'end') this.#ends.delete(block + id);
    if (type === 'tool-input-start' && !piece.providerExecuted) {
      this.#unfinished.set(id, {
        type: 'tool-call',
        toolCallId: id,
        toolName: piece.toolName ?? '',
        input: '',
      });
    }
    if (!phase) {
      this.#unfinished.delete(piece.toolCallId);
      this.#content.push(piece);
    }
    if (phase !== 'delta' || !delta) return false;
    if (block !== 'tool-input') {
      this.#content.push({ type: block, text: delta });
      return this.call.conversation.onDelta(block === 'text' ? 'text' : 'thinking', delta);
    }
    const call = this.#unfinished.get(id);
    if (call) call.input += delta;
    return !!call && this.call.conversation.onDelta('call', delta, call.toolName, id);
  }

  /** In a last step any call or text may be dropped. Otherwise only a call that ends the reply may have been cut. */
  #pass(piece: Piece): Piece[] {
    const { isStopped } = this.call.info.run;
    const passed = isStopped || piece.type.endsWith('-end') ? [] : this.#held.splice(0);
    (isStopped || isCall(piece) ? this.#held : passed).push(piece);
    this.hasBegun ||= passed.length > 0;
    return passed;
  }

  #end(ending: Ending): Piece[] {
    this.whole = { ...ending, content: [...this.#content, ...this.#unfinished.values()] };
    return [];
  }

  /** No call runs after the stop, even in a reply that failed. */
  #withoutLateCalls(pieces: Piece[]): Piece[] {
    return pieces.filter(({ type }) => !(this.call.info.run.isStopped && type.startsWith('tool-')));
  }
}

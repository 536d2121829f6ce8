// Passes a streamed reply on as it comes, and holds back only what core's ruling may change.

import type { ReplyPart } from '../conversation/outline.js';
import type { ModelCall } from './call.js';
import { isCall, rule } from './reply.js';
import type { Ending, Piece } from './shapes.js';

/** A stream that has sent only these can start again unnoticed. */
const PREAMBLE = ['stream-start', 'response-metadata', 'raw'];
const HEARD: Record<string, ReplyPart> = {
  'text-delta': 'text',
  'reasoning-delta': 'thinking',
  'tool-input-delta': 'call',
};
const CLOSING_ID = 'turnguard-stopped';

export function guardStream(call: ModelCall, stream: ReadableStream<Piece>): ReadableStream<Piece> {
  const source = new Source(call, stream.getReader());
  const reply = new StreamedReply(call);
  return new ReadableStream({
    async pull(controller) {
      let pieces: Piece[] = [];
      let isOver = false;
      while (pieces.length === 0 && !isOver) {
        const piece = await source.next();
        pieces = piece ? reply.take(piece) : reply.release();
        isOver = !piece || reply.hasRunAway;
      }
      for (const piece of pieces) controller.enqueue(piece);
      if (isOver) controller.close();
      if (reply.hasRunAway) await source.cancel();
    },
    cancel: (reason) => source.cancel(reason),
  });
}

/** Some servers answer 200, and refuse the request in the stream's first event. */
class Source {
  #mayRetry = true;
  #isRetry = false;

  constructor(
    private readonly call: ModelCall,
    private reader: ReadableStreamDefaultReader<Piece>,
  ) {}

  async next(): Promise<Piece | undefined> {
    const { value: piece } = await this.reader.read();
    if (piece?.type === 'stream-start' && this.#isRetry) return this.next();
    if (piece?.type === 'error' && this.#mayRetry) {
      try {
        if (this.call.shouldRetry(piece.error)) return await this.#restart();
      } catch (error) {
        this.#mayRetry = false;
        return { type: 'error', error };
      }
    }
    this.#mayRetry &&= PREAMBLE.includes(piece?.type ?? '');
    return piece;
  }

  cancel(reason?: unknown): Promise<void> {
    return this.reader.cancel(reason);
  }

  async #restart(): Promise<Piece | undefined> {
    await this.cancel();
    const { stream } = await this.call.send((request) => this.call.model.doStream(request));
    this.reader = stream.getReader();
    this.#isRetry = true;
    return this.next();
  }
}

class StreamedReply {
  hasRunAway = false;
  #hasFailed = false;
  /** The reply so far, as `doGenerate` would give it. */
  readonly #content: Piece[] = [];
  #held: Piece[] = [];
  /** The `-start` of each block that has not ended. */
  readonly #open = new Map<string, Piece>();
  /** The call whose input is being written. */
  #unfinished: (Piece & { input: string }) | undefined;

  constructor(private readonly call: ModelCall) {}

  /** Returns the pieces that may go on now. */
  take(piece: Piece): Piece[] {
    this.#hasFailed ||= piece.type === 'error';
    if (this.#hasFailed) return [...this.release(), piece];
    if (piece.type === 'finish') return this.#finish(piece as Piece & Ending);
    this.#note(piece);
    const passed = this.#pass(piece);
    const part = HEARD[piece.type];
    const tool = part === 'call' ? this.#unfinished : undefined;
    this.hasRunAway =
      !!part && this.call.facts.run.conversation.hear(part, piece.delta, tool?.toolName, tool?.toolCallId);
    return this.hasRunAway ? [...passed, ...this.#endAtCap()] : passed;
  }

  release(): Piece[] {
    return this.#held.splice(0);
  }

  #note(piece: Piece): void {
    const { type, id = '', delta = '' } = piece;
    if (type.endsWith('-start') && type !== 'stream-start') this.#open.set(type.replace('start', id), piece);
    if (type.endsWith('-end')) this.#open.delete(type.replace('end', id));
    if (type === 'tool-input-start' && !piece.providerExecuted) {
      this.#unfinished = { type: 'tool-call', toolCallId: id, toolName: piece.toolName ?? '', input: '' };
    } else if (type === 'tool-input-delta' && id === this.#unfinished?.toolCallId) {
      this.#unfinished.input += delta;
    } else if (type === 'text-delta' || type === 'reasoning-delta') {
      if (delta) this.#content.push({ type: type.replace('-delta', ''), text: delta });
    } else if (type === 'tool-call' || type === 'file') {
      if (piece.toolCallId === this.#unfinished?.toolCallId) this.#unfinished = undefined;
      this.#content.push(piece);
    }
  }

  /** In a last step any call may be dropped. Otherwise only one that ends the reply may have been cut. */
  #pass(piece: Piece): Piece[] {
    const { type } = piece;
    if (this.call.facts.run.isStopped) {
      if (this.#held.length === 0 && !type.startsWith('tool-')) return [piece];
      this.#held.push(piece);
      return [];
    }
    if (PREAMBLE.includes(type) || type.endsWith('-end')) return [piece];
    const passed = this.release();
    (isCall(piece) ? this.#held : passed).push(piece);
    return passed;
  }

  #endAtCap(): Piece[] {
    const ends = [...this.#open.values()].map(({ type, id = '' }) => ({
      type: type.replace('start', 'end'),
      id,
    }));
    const ending: Ending =
      this.call.model.specificationVersion === 'v2'
        ? { finishReason: 'length', usage: {} }
        : { finishReason: { unified: 'length' }, usage: { inputTokens: {}, outputTokens: {} } };
    return [...ends.flatMap((end) => this.#pass(end)), ...this.#finish({ type: 'finish', ...ending })];
  }

  #finish(finish: Piece & Ending): Piece[] {
    // A client may never make a call of input that the cap cut. The model must hear of it all the same.
    const unfinished = this.#unfinished ? [this.#unfinished] : [];
    const { revise, closing: delta, ending } = rule(this.call, [...this.#content, ...unfinished], finish);
    const added = unfinished.flatMap((own) => revise(own).filter((revised) => revised !== own));
    const closing = delta
      ? [{ type: 'text-start' }, { type: 'text-delta', delta }, { type: 'text-end' }]
      : [];
    return [
      ...this.release().flatMap(revise),
      ...added,
      ...closing.map((piece) => ({ ...piece, id: CLOSING_ID })),
      { ...finish, ...ending },
    ];
  }
}

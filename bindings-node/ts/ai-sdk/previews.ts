// Shows the caller's `prepareStep` each long result at the size that the model gets it.

import { isDeepStrictEqual } from 'node:util';
import type { AdapterSetup } from '../native/index.js';
import type { Config } from '../options/config.js';
import { jsonText } from '../results/data.js';
import { Conversation } from './conversation.js';
import { piecesOf } from './messages.js';
import type { Message, OfferedTool, Piece, StepInput, ToolOutput } from './shapes.js';

export class Previews {
  /** They hold the whole outputs, even if `prepareStep` keeps only a preview's path. */
  readonly conversations: Conversation[] = [];
  /** By the ids of their calls, since version 7 hands out copies of its messages. */
  readonly #known = new Map<string, { readonly own: Message; readonly shown: Message }>();
  /** By what was shown in their place, since `prepareStep` may return copies too. */
  readonly #originals = new Map<string, ToolOutput>();

  constructor(
    private readonly setup: AdapterSetup,
    private readonly config: Config,
    private readonly request: { readonly model: string; readonly tools: readonly OfferedTool[] },
  ) {}

  async show(input: StepInput): Promise<StepInput> {
    const shown = { ...input };
    for (const name of ['messages', 'initialMessages', 'responseMessages'] as const) {
      const messages = input[name];
      if (messages) shown[name] = await this.#shorten(messages);
    }
    return shown;
  }

  /** Loops are judged on what the tools returned, so that goes back in. */
  restore(messages: readonly Message[]): readonly Message[] {
    if (this.#originals.size === 0) return messages;
    const restored = (piece: Piece): Piece => {
      const output = piece.output && this.#originals.get(jsonText(piece.output));
      return output ? { ...piece, output } : piece;
    };
    return messages.map((it) => (it.role === 'tool' ? { ...it, content: piecesOf(it).map(restored) } : it));
  }

  async #shorten(messages: readonly Message[]): Promise<Message[]> {
    const shown: Message[] = [];
    let reply: Message[] = [];
    for (const message of messages) {
      if (message.role === 'assistant') reply = [message];
      shown.push(message.role === 'tool' ? await this.#shortenStep(reply, message) : message);
    }
    return shown;
  }

  async #shortenStep(reply: Message[], own: Message): Promise<Message> {
    const key = String(piecesOf(own).map(({ toolCallId }) => toolCallId));
    const known = this.#known.get(key);
    if (known && isDeepStrictEqual(known.own, own)) return known.shown === known.own ? own : known.shown;
    // The run's own conversation reports the events.
    const conversation = new Conversation(this.setup, { ...this.config, onEvent: undefined });
    await conversation.begin([...reply, own], this.request, { capIsFixed: true });
    const edited = (await conversation.nextRequest()).messages.flatMap(piecesOf);
    const content = piecesOf(own).map((piece) => {
      const { output } = edited.find((it) => it.output && it.toolCallId === piece.toolCallId) ?? piece;
      // Out of its context, a result can also look as if it were reminded or mended.
      if (!output || !piece.output || jsonText(output).length >= jsonText(piece.output).length) return piece;
      this.#originals.set(jsonText(output), piece.output);
      return { ...piece, output };
    });
    const isShortened = content.some((piece, at) => piece !== own.content[at]);
    if (isShortened) this.conversations.push(conversation);
    this.#known.set(key, { own, shown: isShortened ? { ...own, content } : own });
    return isShortened ? { ...own, content } : own;
  }
}

// Shows the caller's `prepareStep` each long result at the size that the model gets it.

import { isDeepStrictEqual } from 'node:util';
import { Conversation } from '../conversation/conversation.js';
import type { Setup } from '../conversation/setup.js';
import { dialect, piecesOf } from './messages.js';
import type { Message, Piece, StepInput, ToolOutput } from './shapes.js';

export class Previews {
  /** By the ids of their calls, since version 7 hands out copies of its messages. */
  readonly #known = new Map<string, { readonly own: Message; readonly shown: Message }>();
  readonly #originals = new WeakMap<ToolOutput, ToolOutput>();

  constructor(private readonly setup: Setup) {}

  async show(input: StepInput): Promise<StepInput> {
    const shown = { ...input };
    for (const name of ['messages', 'initialMessages', 'responseMessages'] as const) {
      const messages = input[name];
      if (messages) shown[name] = await this.#shorten(messages);
    }
    return shown;
  }

  /** Loops are judged on what the tools returned, so that goes back in. */
  restore(messages: readonly Message[]): Message[] {
    const originalOf = ({ output }: Piece): ToolOutput | undefined => output && this.#originals.get(output);
    return messages.map((message) => {
      if (!piecesOf(message).some(originalOf)) return message;
      const content = piecesOf(message).map((piece) => {
        const output = originalOf(piece);
        return output ? { ...piece, output } : piece;
      });
      return { ...message, content };
    });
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
    const { messages } = await new Conversation(this.setup, dialect, () => {}).prepare([...reply, own], {});
    const shown = messages.find(({ role }) => role === 'tool') ?? own;
    for (const [at, { output }] of piecesOf(shown).entries()) {
      const original = piecesOf(own)[at]?.output;
      if (output && original && output !== original) this.#originals.set(output, original);
    }
    this.#known.set(key, { own, shown });
    return shown;
  }
}

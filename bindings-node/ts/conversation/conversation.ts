// One run's messages, on their way to core and back.

import type { ContextUsage } from '../cap/compute.js';
import { errorJson } from '../cap/provider-errors.js';
import { native } from '../native/index.js';
import { emit } from '../options/config.js';
import { jsonText } from '../results/data.js';
import { callStore } from '../results/store.js';
import type { Stop, TurnGuardEvent } from '../types.js';
import type { Change, Facts, Part, Reply, ReplyPart, Request, Ruling } from './outline.js';
import type { Setup } from './setup.js';
import { Step } from './step.js';

/** A framework's messages. */
export interface Dialect<Message> {
  read(message: Message): Part[];
  /** Cheap values that are identical for as long as the message reads the same, even if it is a copy. */
  identify(message: Message): readonly unknown[];
  /** A copy with one change for each part that `read` gave. Some part stays. */
  write(message: Message, changes: readonly Change[]): Message;
  /** A user message. */
  say(text: string): Message;
}

export interface Prepared<Message> {
  /** To send. */
  readonly messages: Message[];
  /** Set if this is the last step. */
  readonly stop: Stop | null;
  readonly forbidsCalls: boolean;
}

/** A new one that is given the same history makes the same requests, so it is never stored. */
export class Conversation<Message> {
  readonly #handle: ReturnType<typeof native.newConversation>;
  #known: (readonly unknown[])[] = [];
  /** What is sent in place of the message at each index. */
  readonly #edited: (Message[] | undefined)[] = [];

  constructor(
    private readonly setup: Setup,
    private readonly dialect: Dialect<Message>,
    private readonly report = (event: TurnGuardEvent): void => emit(setup.config, event),
  ) {
    this.#handle = native.newConversation(setup.handle);
  }

  async prepare(messages: readonly Message[], facts: Facts): Promise<Prepared<Message>> {
    await this.#catchUp(messages, facts);
    const { edits, stop, forbidsCalls, events } = await this.#request();
    for (const event of events) this.report(event);
    for (const { message: at, changes, isGone, notes } of edits) {
      const own = messages[at] as Message;
      const isChanged = changes.some(({ action }) => action !== 'keep');
      const kept = isGone ? [] : [isChanged ? this.dialect.write(own, changes) : own];
      this.#edited[at] = [...kept, ...notes.map((note) => this.dialect.say(note))];
    }
    return { messages: messages.flatMap((own, at) => this.#edited[at] ?? [own]), stop, forbidsCalls };
  }

  /** The size of the request that was prepared last. */
  usage(): ContextUsage {
    const [usedContextTokens, estimatedTailTokens] = JSON.parse(native.conversationUsage(this.#handle));
    return { usedContextTokens, estimatedTailTokens };
  }

  /** Takes a piece of the streamed reply. True: hang up, and end it as if it hit its cap. */
  hear(part: ReplyPart, piece = '', tool = '', callId = ''): boolean {
    const looped = JSON.parse(native.hear(this.#handle, part, piece, tool, callId));
    if (looped) this.report(looped.event);
    return looped?.ends === true;
  }

  afterReply(reply: Reply): Step {
    const ruling: Ruling = JSON.parse(native.afterReply(this.#handle, forCore(reply)));
    for (const event of ruling.events) this.report(event);
    const ids = reply.calls.map(({ id }) => id);
    return new Step(ids, ruling, this.report);
  }

  /** Whether the request that got `error` is worth preparing and sending again. */
  cures(error: unknown): boolean {
    return native.conversationCures(this.#handle, errorJson(error));
  }

  async #catchUp(messages: readonly Message[], { preamble, ...facts }: Facts): Promise<void> {
    const known = messages.map((message) => this.dialect.identify(message));
    const differs = known.findIndex((values, at) => !areIdentical(values, this.#known[at]));
    const unchanged = differs < 0 ? known.length : differs;
    const parts = messages.slice(unchanged).map((message) => this.dialect.read(message).map(forCore));
    const told = { ...facts, preamble: this.setup.needsSize ? jsonText(preamble?.()) : undefined };
    this.#known = known;
    this.#edited.length = Math.min(this.#edited.length, unchanged);
    await native.catchUp(this.#handle, unchanged, parts, forCore(told));
  }

  async #request(): Promise<Request> {
    const store = async ({ name, text }: { name: string; text: string }): Promise<void> => {
      const stored = await callStore(this.setup.config, name, text);
      native.noteStored(this.#handle, name, 'path' in stored, 'path' in stored ? stored.path : stored.error);
    };
    for (;;) {
      const request = JSON.parse((await native.beforeRequest(this.#handle)) as string);
      if (!Array.isArray(request)) return request;
      await Promise.all(request.map(store));
    }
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

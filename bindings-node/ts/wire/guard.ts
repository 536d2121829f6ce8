import { checked } from '../errors.js';
import { native, type StoreOutcome } from '../native/index.js';
import { type Config, configure, plainCopy } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import { callStore } from '../results/store.js';
import type { TurnGuardOptions } from '../types.js';

/** OpenAI's Chat Completions or Responses, Anthropic's Messages, or Gemini's `generateContent`. */
export type RequestFormat = 'chat' | 'responses' | 'anthropic' | 'gemini';

export type WireOptions = Omit<TurnGuardOptions, 'concurrent' | 'refuseRepeats'> & {
  /** Overrides what the body's shape, or its route, suggests. */
  readonly format?: RequestFormat | undefined;
};

/** @internal Options that core has checked, and what servers have taught it. */
export class WireGuard {
  readonly config: Config;
  readonly handle: ReturnType<typeof native.newWire>;

  constructor(options: WireOptions | undefined) {
    const { format, ...rest } = plainCopy('options', options ?? {});
    this.config = configure(rest);
    const plain = optionsJson({ ...rest, format, store: undefined, onEvent: undefined });
    this.handle = checked(() => native.newWire(plain, Boolean(this.config.store)));
  }

  /** Advances until core has nothing left for the caller's store. */
  async complete<T>(advance: (stored: StoreOutcome[]) => Promise<string | null>): Promise<T> {
    const stored: StoreOutcome[] = [];
    for (;;) {
      const progress = JSON.parse((await advance(stored.splice(0))) as string);
      if (!Array.isArray(progress)) return progress;
      for (const { name, text } of progress)
        stored.push({ name, ...(await callStore(this.config, name, text)) });
    }
  }
}

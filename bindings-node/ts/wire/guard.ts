import { checked } from '../errors.js';
import { native } from '../native/index.js';
import { type Config, configure, plainCopy } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import type { Store, TurnGuardOptions } from '../types.js';

/** OpenAI's Chat Completions or Responses, Anthropic's Messages, or Gemini's `generateContent`. */
export type RequestFormat = 'chat' | 'responses' | 'anthropic' | 'gemini';

export type WireOptions = Omit<TurnGuardOptions, 'concurrent' | 'refuseRepeats'> & {
  /** Overrides what the body's shape, or its route, suggests. */
  readonly format?: RequestFormat | undefined;
};

type WireHandle = ReturnType<typeof native.newWire>;

/** The first guard that was given each `store`, which knows what that store holds. */
const firstGuards = new WeakMap<Store, WireHandle>();

/** @internal Options that core has checked, and what is known of the servers. */
export class WireGuard {
  readonly config: Config;
  readonly handle: WireHandle;

  constructor(options: WireOptions | undefined) {
    const { format = null, ...rest } = plainCopy('options', options ?? {});
    this.config = configure(rest);
    const { settings, store } = this.config;
    const first = store && firstGuards.get(store);
    this.handle = checked(() => native.newWire(settings, optionsJson(format), first));
    if (store && !first) firstGuards.set(store, this.handle);
  }
}

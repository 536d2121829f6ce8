// The caps of a framework's requests, for the adapters.

import { checked } from '../errors.js';
import { type CappedCall as NativeCall, type Caps as NativeCaps, native } from '../native/index.js';
import { type Config, emit, plainCopy } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import { type CapOptions, type ContextUsage, capOptionsJson } from './compute.js';
import { retried } from './guard.js';

/** One request, as the framework would send it. */
export interface CapFacts {
  /** Anything that tells one server from another. */
  readonly endpoint?: string | undefined;
  readonly model?: string | undefined;
  readonly capTokens?: number | undefined;
  readonly thinkingBudgetTokens?: number | undefined;
  /** The client sends the sum of the two as the cap. */
  readonly addsBudget?: boolean | undefined;
  readonly usage?: ContextUsage | undefined;
}

export interface CapChange {
  /** Absent: take the cap off. */
  readonly capTokens?: number;
  /** Absent: leave it as it is. 0 turns thinking off. */
  readonly thinkingBudgetTokens?: number;
}

/** Keeps what each endpoint has taught about each model. */
export class Caps {
  readonly #caps: NativeCaps;
  readonly #config: Config;

  constructor(options: CapOptions, config: Config) {
    const own = plainCopy('cap', options);
    const json = capOptionsJson({ ...own, env: own.env ?? {} });
    this.#caps = checked(() => new native.Caps(json, config.settings));
    this.#config = config;
  }

  begin(facts: CapFacts): CappedCall {
    const call = checked(() => this.#caps.begin(optionsJson(facts)));
    return new CappedCall(call, this.#config);
  }
}

/** One model call. */
export class CappedCall {
  /** What to change in the request as the framework made it. Undefined: send it untouched. */
  change: CapChange | undefined;
  /** The cap that reaches the server now, if it is known. */
  capOnWire: number | undefined;
  readonly #call: NativeCall;
  readonly #config: Config;

  constructor(call: NativeCall, config: Config) {
    this.#call = call;
    this.#config = config;
    this.#update();
  }

  /**
   * Takes the error that the request got. True means send again, with the new `change`.
   *
   * @throws {ContextOverflowError} When compaction is the cure.
   */
  retry(error: unknown): boolean {
    const again = retried(this.#call, error);
    this.#update();
    return again;
  }

  #update(): void {
    const [change, capOnWire, events] = JSON.parse(this.#call.state());
    this.change = change ?? undefined;
    this.capOnWire = capOnWire ?? undefined;
    for (const event of events) emit(this.#config, event);
  }
}

import { checked, wrongType } from '../errors.js';
import {
  type CapAttempt as NativeAttempt,
  type CapGuard as NativeCapGuard,
  native,
} from '../native/index.js';
import { optionsJson } from '../options/json.js';
import {
  type CapOptions,
  type CapParams,
  type CompletionCap,
  type ContextUsage,
  capOptionsJson,
  type ProviderName,
} from './compute.js';
import { errorJson } from './provider-errors.js';

/** The prompt does not fit, or leaves too little for a useful answer. Compact, then send again. */
export class ContextOverflowError extends Error {
  override readonly name = 'ContextOverflowError';
  readonly window: number | undefined;
  /** The prompt takes at least this many tokens. */
  readonly promptTokens: number | undefined;

  constructor(message: string, details: { window?: number; promptTokens?: number; cause?: unknown } = {}) {
    super(message, details);
    this.window = details.window;
    this.promptTokens = details.promptTokens;
  }
}

type Overflow = [message: string, figures: { window?: number; promptTokens?: number }];

type CapToSend = 'tokens' | 'field' | 'params' | 'reason' | 'thinkingBudgetTokens' | 'warnings';

/** One model call. Its cap is the one to send now. */
export interface CapAttempt<Name extends string = string>
  extends Readonly<Pick<CompletionCap<Name>, CapToSend>> {
  /** Set when the measured usage already fills the window. `send` throws it and makes no request. */
  readonly overflow?: ContextOverflowError;
  /**
   * Takes the error that the request got. True means send again, with the updated cap; false that
   * no cap would help.
   *
   * @throws {ContextOverflowError} When only compaction would help.
   */
  retry(error: unknown): boolean;
}

/** Chooses the caps for one model on one endpoint, and remembers the server's limits. */
export class CapGuard<Name extends ProviderName = ProviderName> {
  readonly #guard: NativeCapGuard;

  /** Usage figures in `options` stand in for those that a call leaves out. */
  constructor(options: CapOptions<Name>) {
    this.#guard = checked(() => new native.CapGuard(capOptionsJson(options)));
  }

  /**
   * Calls `send` with the cap, and again with a better one if the server refuses it. Any other
   * error is rethrown untouched.
   *
   * @throws {ContextOverflowError} When only compaction would help.
   */
  async send<T>(usage: ContextUsage, send: (params: CapParams<Name>) => T | PromiseLike<T>): Promise<T> {
    if (typeof send !== 'function') throw wrongType('send', 'a function', send);
    const attempt = this.begin(usage);
    if (attempt.overflow) throw attempt.overflow;
    for (;;) {
      try {
        return await send(attempt.params);
      } catch (error) {
        if (!attempt.retry(error)) throw error;
      }
    }
  }

  /** What `send` is made of, for streams and for frameworks that do their own retrying. */
  begin(usage?: ContextUsage): CapAttempt<Name> {
    return attemptOf(checked(() => this.#guard.begin(optionsJson(usage ?? {}))));
  }

  /**
   * Like `begin`, for a measurement that may be stale or the sum of several prompts. One that fills
   * the window counts as an estimate, so that the server decides.
   */
  beginUnverified(usage?: ContextUsage): CapAttempt<Name> {
    return attemptOf(checked(() => this.#guard.beginUnverified(optionsJson(usage ?? {}))));
  }
}

function attemptOf<Name extends string>(state: NativeAttempt): CapAttempt<Name> {
  function currentCap(): object {
    const { contextFull: _, ...cap }: CompletionCap = JSON.parse(state.cap());
    return { tokens: undefined, field: undefined, ...cap };
  }

  function retry(error: unknown): boolean {
    const outcome: boolean | Overflow = JSON.parse(state.retry(errorJson(error)));
    if (Array.isArray(outcome)) throw new ContextOverflowError(outcome[0], { ...outcome[1], cause: error });
    Object.assign(attempt, currentCap());
    return outcome;
  }

  const known: Overflow | null = JSON.parse(state.overflow() ?? 'null');
  const attempt = {
    ...currentCap(),
    ...(known && { overflow: new ContextOverflowError(...known) }),
    retry,
  };
  return attempt as CapAttempt<Name>;
}

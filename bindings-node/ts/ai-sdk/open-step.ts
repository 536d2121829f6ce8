// The step whose tools are running. It decides only whether a call runs; counting comes afterwards.

import type { TurnGuard } from '../guard/guard.js';
import { constants } from '../native/index.js';
import type { TurnGuardEvent } from '../types.js';

export class OpenStep {
  /** The ids of the calls that shared a result, originals included. */
  readonly shared = new Set<string>();
  /** Only calls that have started are here, so a duplicate never waits for one that may not run. */
  readonly #started: { readonly id: string; readonly outcome: Promise<unknown> }[] = [];

  constructor(
    private readonly guard: TurnGuard,
    private readonly report: (event: TurnGuardEvent) => void,
  ) {
    guard.beginStep();
  }

  /** Returns what `execute` would: a value, a promise, or a stream of preliminary values. */
  run(toolCallId: string, toolName: string, args: unknown, execute: () => unknown): unknown {
    // The provider's ids may repeat, so the guard knows a call by its place.
    const place = this.#started.length;
    const decision = this.guard.checkToolCall({ id: String(place), name: toolName, args });
    if (decision.action === 'refuse') {
      this.report({ type: 'refusal', toolName, toolCallId });
      throw new Error(constants.refusedRepeatText);
    }
    const original = decision.action === 'reuse' && this.#started[Number(decision.originalId)];
    if (original) {
      this.shared.add(original.id).add(toolCallId);
      this.report({ type: 'reuse', toolName, toolCallId, originalId: original.id });
      return original.outcome;
    }

    let settle: Settle = () => {};
    const outcome = new Promise((resolve) => {
      settle = resolve;
    });
    // A failure reaches the AI SDK through the original, whether or not a duplicate waits here.
    outcome.catch(() => {});
    this.#started.push({ id: toolCallId, outcome });
    try {
      const value = execute();
      if (isAsyncIterable(value)) return passOn(value, settle);
      settle(value);
    } catch (error) {
      settle(Promise.reject(error));
    }
    return outcome;
  }
}

type Settle = (outcome: unknown) => void;

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === 'function';
}

/** The last value of a tool that streams is its result. */
async function* passOn(values: AsyncIterable<unknown>, settle: Settle): AsyncIterable<unknown> {
  let last: unknown;
  try {
    for await (last of values) yield last;
  } catch (error) {
    last = Promise.reject(error);
    throw error;
  } finally {
    settle(last);
  }
}

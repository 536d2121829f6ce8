// Carries out core's ruling on a reply, while the framework runs its calls.

import type { TurnGuardEvent } from '../types.js';
import type { CallDecision } from './outline.js';

/** Calls that share an outcome. The first to arrive runs, since any other may never arrive. */
interface Duplicates {
  readonly event: TurnGuardEvent;
  first?: { readonly id: string; readonly outcome: Promise<unknown> };
}

export class Step {
  readonly #refusals = new Map<string, { readonly text: string; readonly event: TurnGuardEvent }>();
  readonly #duplicates = new Map<string, Duplicates>();

  constructor(
    ids: readonly string[],
    decisions: readonly CallDecision[],
    private readonly report: (event: TurnGuardEvent) => void,
  ) {
    for (const [at, decision] of decisions.entries()) {
      const id = ids[at] as string;
      if (decision.action === 'refuse') this.#refusals.set(id, decision);
      if (decision.action !== 'share') continue;
      const original = ids[decision.original] as string;
      const shared = this.#duplicates.get(original) ?? { event: decision.event };
      this.#duplicates.set(original, shared).set(id, shared);
    }
  }

  /** Returns what `execute` would: a value, a promise, or a stream of preliminary values. */
  run(id: string, execute: () => unknown): unknown {
    const refusal = this.#refusals.get(id);
    if (refusal) {
      this.report(refusal.event);
      throw new Error(refusal.text);
    }
    const shared = this.#duplicates.get(id);
    if (!shared) return execute();
    if (shared.first) {
      this.report({ ...shared.event, type: 'reuse', toolCallId: id, originalId: shared.first.id });
      return shared.first.outcome;
    }

    let settle: Settle = () => {};
    const outcome = new Promise((resolve) => {
      settle = resolve;
    });
    // A failure reaches the framework through the first call, whether or not a duplicate waits here.
    outcome.catch(() => {});
    shared.first = { id, outcome };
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

import { TurnGuardError, wrongType } from '../errors.js';
import { native } from '../native/index.js';
import { describe, emit } from '../options/config.js';
import type { TurnGuardEvent } from '../types.js';
import { WireGuard, type WireOptions } from './guard.js';

export interface PreparedRequest<Body> {
  /** To send. It shares with the given body whatever did not change. */
  body: Body;
  /** The turn has been stopped, so this is its last step. */
  stopTurn: boolean;
  /** What happened, over the whole history. `onEvent` hears only what is new in this request. */
  events: TurnGuardEvent[];
}

/** What becomes of one value. */
interface Patch {
  value?: unknown;
  gone?: boolean;
  after?: unknown[];
  within?: Record<string, Patch>;
}

interface Changes {
  patch: Patch;
  stopTurn: boolean;
  events: TurnGuardEvent[];
  firstNewEvent: number;
}

/**
 * Gives a model's request its previews, its reminders and its last step, and clears old results to
 * fit a window. Keep the tools' own outputs in your history, and prepare it anew for each request.
 */
export async function prepareRequest<Body extends object>(
  body: Body,
  options?: WireOptions,
): Promise<PreparedRequest<Body>> {
  const guard = new WireGuard(options);
  const preparation = native.newPreparation(guard.handle, bodyJson(body));
  const changes = await guard.complete<Changes | TurnGuardError>((stored) =>
    native.advancePreparation(preparation, stored),
  );
  if ('message' in changes) throw new TurnGuardError(changes.code, changes.message);
  const { patch, stopTurn, events, firstNewEvent } = changes;
  for (const event of events.slice(firstNewEvent)) emit(guard.config, event);
  return { body: patched(body, patch) as Body, stopTurn, events };
}

function bodyJson(body: unknown): string {
  if (typeof body !== 'object' || body === null) throw wrongType('body', 'an object', body);
  try {
    return JSON.stringify(body);
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `body must be JSON data: ${describe(cause)}`, { cause });
  }
}

function patched(given: unknown, patch: Patch): unknown {
  const { within } = patch;
  if ('value' in patch) return patch.value;
  if (!within) return given;
  // Core read what `JSON.stringify` did.
  const data = (given as { toJSON?(): unknown } | undefined)?.toJSON?.() ?? given;
  if (Array.isArray(data)) {
    return Array.from(data).flatMap((item, index) => {
      const change = within[index] ?? {};
      return [...(change.gone ? [] : [patched(item, change)]), ...(change.after ?? [])];
    });
  }
  const copy: Record<string, unknown> = { ...(data as object) };
  for (const [key, change] of Object.entries(within)) {
    if (change.gone) delete copy[key];
    else copy[key] = patched(copy[key], change);
  }
  return copy;
}

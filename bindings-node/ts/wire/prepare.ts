import { native } from '../native/index.js';
import { emit } from '../options/config.js';
import { type Patch, patched } from '../results/patch.js';
import { finish } from '../results/task.js';
import type { TurnGuardEvent } from '../types.js';
import { jsonPieces } from './body.js';
import { WireGuard, type WireOptions } from './guard.js';

export interface PreparedRequest<Body> {
  /** To send. It shares with the given body whatever did not change. */
  body: Body;
  /** The turn has been stopped, so this is its last step. */
  stopTurn: boolean;
  /** What happened, over the whole history. `onEvent` hears only what is new in this request. */
  events: TurnGuardEvent[];
}

interface BodyChanges {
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
  const work = native.prepareRequest(guard.handle, await jsonPieces(body));
  const { patch, stopTurn, events, firstNewEvent } = await finish<BodyChanges>(guard.config, work);
  for (const event of events.slice(firstNewEvent)) emit(guard.config, event);
  return { body: patched(body, patch) as Body, stopTurn, events };
}

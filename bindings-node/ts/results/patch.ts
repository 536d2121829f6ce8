// Applies core's changes to the caller's own objects.

import { dataOf } from './data.js';

/** What becomes of one value. See `core/src/content/patch.rs`. */
export interface Patch {
  value?: unknown;
  gone?: boolean;
  before?: unknown[];
  after?: unknown[];
  within?: Record<string, Patch>;
}

/** A changed copy, which shares with `given` whatever did not change. */
export function patched(given: unknown, patch: Patch): unknown {
  return patch.before || patch.after ? inList(given, patch) : changed(given, patch);
}

function inList(given: unknown, patch: Patch): unknown[] {
  return [...(patch.before ?? []), ...(patch.gone ? [] : [changed(given, patch)]), ...(patch.after ?? [])];
}

function changed(given: unknown, patch: Patch): unknown {
  const { within } = patch;
  if ('value' in patch) return patch.value;
  if (!within) return given;
  // Core read the value's JSON, so that is what the keys lead through.
  const data = dataOf(given);
  if (Array.isArray(data)) return Array.from(data).flatMap((item, at) => inList(item, within[at] ?? {}));
  const copy: Record<string, unknown> = { ...(data as object) };
  for (const [key, change] of Object.entries(within)) {
    if (change.gone) delete copy[key];
    else copy[key] = changed(copy[key], change);
  }
  return copy;
}

// Applies core's changes to the caller's own objects.

import { asText, dataOf } from './data.js';

/** What becomes of one value. See `core/src/content/patch.rs`. */
export interface Patch {
  value?: unknown;
  around?: [string, string];
  gone?: boolean;
  before?: unknown[];
  after?: unknown[];
  within?: Record<string, Patch>;
}

type Tidy = (text: string) => string;

/** A changed copy, which shares with `given` whatever did not change. `tidy` gets each text that is added to. */
export function patched(given: unknown, patch: Patch, tidy: Tidy = (text) => text): unknown {
  return (patch.before || patch.after ? inList : changed)(given, patch, tidy);
}

function inList(given: unknown, patch: Patch, tidy: Tidy): unknown[] {
  return [
    ...(patch.before ?? []),
    ...(patch.gone ? [] : [changed(given, patch, tidy)]),
    ...(patch.after ?? []),
  ];
}

function changed(given: unknown, patch: Patch, tidy: Tidy): unknown {
  const { within, around } = patch;
  if ('value' in patch) return patch.value;
  if (around) return tidy(around[0] + asText(given) + around[1]);
  if (!within) return given;
  // Core read the value's JSON, so that is what the keys lead through.
  const data = dataOf(given);
  if (Array.isArray(data))
    return Array.from(data).flatMap((item, at) => inList(item, within[at] ?? {}, tidy));
  const copy: Record<string, unknown> = { ...(data as object) };
  for (const [key, change] of Object.entries(within)) {
    if (change.gone) delete copy[key];
    else copy[key] = changed(copy[key], change, tidy);
  }
  return copy;
}

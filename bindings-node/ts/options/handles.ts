// Node frees the native memory of collected handles only when the event loop turns, which a loop that
// awaits nothing but settled promises never lets it do.

import { setImmediate } from 'node:timers/promises';

/** About 4 MB of guards. */
const HANDLES_PER_TURN = 1_000;

let made = 0;

export function countHandle(): void {
  made += 1;
}

/** Lets the event loop turn, once for every so many handles. */
export function letNodeFreeHandles(): Promise<void> | undefined {
  if (made < HANDLES_PER_TURN) return undefined;
  made = 0;
  return setImmediate();
}

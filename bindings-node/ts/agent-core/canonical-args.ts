// A call's arguments as the host's telemetry spells them.

import { createHash } from 'node:crypto';

/** JSON with sorted keys. */
export function canonicalArgs(args: unknown): string {
  try {
    return JSON.stringify(args, sortKeys) ?? String(args);
  } catch {
    return '';
  }
}

export function argsHash(args: unknown): string {
  return createHash('sha256').update(canonicalArgs(args)).digest('hex').slice(0, 8);
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The `args_hash` of the host's telemetry: the start of the SHA-256 of the JSON, with sorted keys. */
export function argsHash(args: unknown): string {
  // Loaded here because it takes longer than all of turnguard, and only a repeat needs it.
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  let json: string;
  try {
    json = JSON.stringify(args, sortKeys) ?? String(args);
  } catch {
    json = '';
  }
  return createHash('sha256').update(json).digest('hex').slice(0, 8);
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

import { TurnGuardError } from '../errors.js';

/** JSON would drop these or turn them into null, which core would take for an absent option. */
function keepMistakes(_key: string, value: unknown): unknown {
  switch (typeof value) {
    case 'string':
      return value.toWellFormed();
    case 'number':
      return Number.isFinite(value) ? value : String(value);
    case 'bigint':
    case 'function':
    case 'symbol':
      return [[`of type ${typeof value}`]];
    default:
      return value instanceof Map || value instanceof Set ? [[`of type ${value.constructor.name}`]] : value;
  }
}

/** Options as JSON text, for core to check. */
export function optionsJson(options: unknown): string {
  try {
    return JSON.stringify(options, keepMistakes) ?? 'null';
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : 'reading them threw';
    throw new TurnGuardError('invalid_option', `options must be plain data: ${why}`, { cause });
  }
}

import { checked } from '../errors.js';
import { constants, native } from '../native/index.js';
import { optionsJson } from '../options/json.js';

export type ProviderErrorKind =
  | 'prompt_too_long'
  | 'cap_exceeds_window'
  | 'cap_exceeds_model_limit'
  | 'cap_field_unsupported'
  | 'cap_too_small'
  | 'other';

export interface ProviderErrorVerdict {
  kind: ProviderErrorKind;
  /** `retry` means the same prompt with a lower cap, no cap, or the other field name. */
  action: 'compact' | 'retry' | 'none';
  window?: number;
  /** Tools included. */
  promptTokens?: number;
  /** Set with `promptTokens`: whether the server stopped counting there. */
  promptIsLowerBound?: boolean;
  /** The largest cap that the model accepts. */
  outputLimit?: number;
}

/** @internal The fields of `error` that core reads, as JSON. Never throws. */
export function errorJson(error: unknown): string {
  const seen = new Set<object>();
  let valuesLeft = constants.errorValues;

  function copy(read: () => unknown, depth: number): unknown {
    if (depth === 0 || valuesLeft === 0) return undefined;
    try {
      const value = read();
      if (value === undefined || value === null) return undefined;
      valuesLeft -= 1;
      if (typeof value === 'string') return value.toWellFormed();
      if (typeof value === 'number') return value;
      if (value instanceof Uint8Array) return new TextDecoder().decode(value);
      if (typeof value !== 'object' || seen.has(value)) return undefined;
      seen.add(value);
      if (Array.isArray(value)) return value.slice(0, valuesLeft).map((item) => copy(() => item, depth - 1));
      const member = (name: string) => [name, copy(() => Reflect.get(value, name), depth - 1)];
      return Object.fromEntries(constants.errorFields.map(member));
    } catch {
      // A getter that throws must not hide the other fields.
      return undefined;
    }
  }

  return JSON.stringify(copy(() => error, constants.errorDepth) ?? null);
}

/**
 * Says whether `error` is a full context, a wrong cap or something else.
 *
 * @param error A string, `{ status, message }`, a JSON body, or what a provider's SDK throws.
 * @param sent The cap that the request carried, or 0 for none. It settles ambiguous messages.
 */
export function classifyProviderError(
  error: unknown,
  sent?: { readonly cap?: number | undefined },
): ProviderErrorVerdict {
  return JSON.parse(checked(() => native.classifyProviderError(errorJson(error), optionsJson(sent ?? {}))));
}

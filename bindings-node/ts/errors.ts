export type TurnGuardErrorCode =
  | 'unknown_option'
  | 'invalid_option'
  | 'invalid_argument'
  | 'unknown_provider'
  | 'wrong_order'
  | 'invalid_snapshot'
  | 'unsupported_snapshot';

/** Wrong use of turnguard. `code` is stable; the message names the field and what is allowed. */
export class TurnGuardError extends Error {
  override readonly name = 'TurnGuardError';

  constructor(
    readonly code: TurnGuardErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** @internal Calls the addon, and gives the errors that core reports their class. */
export function checked<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translated(error);
  }
}

/** @internal */
export function translated(error: unknown): unknown {
  const { code, message } = error as { code?: unknown; message: string };
  // napi's own codes are capitalised.
  const isCore = typeof code === 'string' && /^[a-z]+_[a-z]+$/.test(code);
  return isCore ? new TurnGuardError(code as TurnGuardErrorCode, message) : error;
}

/** @internal The error for an argument of the wrong type. */
export function wrongType(name: string, allowed: string, got: unknown): TurnGuardError {
  const kind = got === null || got === undefined ? got : `of type ${typeof got}`;
  return new TurnGuardError('invalid_argument', `${name} must be ${allowed}, but is ${kind}`);
}

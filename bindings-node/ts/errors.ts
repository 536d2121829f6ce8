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

/** Tells core's codes from napi's own. */
const CODES: Record<TurnGuardErrorCode, true> = {
  unknown_option: true,
  invalid_option: true,
  invalid_argument: true,
  unknown_provider: true,
  wrong_order: true,
  invalid_snapshot: true,
  unsupported_snapshot: true,
};

/** @internal Calls the addon, and gives the errors that core reports their class. */
export function checked<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { code, message } = error as { code: TurnGuardErrorCode; message: string };
    throw Object.hasOwn(CODES, code) ? new TurnGuardError(code, message) : error;
  }
}

/** @internal The error for an argument of the wrong type. */
export function wrongType(name: string, allowed: string, got: unknown): TurnGuardError {
  const kind = got === null || got === undefined ? got : `of type ${typeof got}`;
  return new TurnGuardError('invalid_argument', `${name} must be ${allowed}, but is ${kind}`);
}

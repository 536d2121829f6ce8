export type TurnGuardErrorCode = 'unknown_option' | 'invalid_option' | 'invalid_argument' | 'unknown_provider' | 'wrong_order' | 'invalid_snapshot' | 'unsupported_snapshot';
export declare class TurnGuardError extends Error {
    readonly code: TurnGuardErrorCode;
    readonly name = "TurnGuardError";
    constructor(code: TurnGuardErrorCode, message: string, options?: {
        cause?: unknown;
    });
}

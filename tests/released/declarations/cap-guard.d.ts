import { type CapOptions, type CapParams, type CompletionCap, type ContextUsage, type ProviderName } from './cap.js';
export declare class ContextOverflowError extends Error {
    readonly name = "ContextOverflowError";
    readonly window: number | undefined;
    readonly promptTokens: number | undefined;
    constructor(message: string, details?: {
        window?: number;
        promptTokens?: number;
        cause?: unknown;
    });
}
type CapToSend = 'tokens' | 'field' | 'params' | 'reason' | 'thinkingBudgetTokens' | 'warnings';
export interface CapAttempt<Name extends string = string> extends Readonly<Pick<CompletionCap<Name>, CapToSend>> {
    readonly overflow?: ContextOverflowError;
    retry(error: unknown): boolean;
}
export declare class CapGuard<Name extends ProviderName = ProviderName> {
    #private;
    constructor(options: CapOptions<Name>);
    send<T>(usage: ContextUsage, send: (params: CapParams<Name>) => T | PromiseLike<T>): Promise<T>;
    begin(usage?: ContextUsage): CapAttempt<Name>;
    beginUnverified(usage?: ContextUsage): CapAttempt<Name>;
}
export {};

export type ProviderErrorKind = 'prompt_too_long' | 'cap_exceeds_window' | 'cap_exceeds_model_limit' | 'cap_field_unsupported' | 'cap_too_small' | 'other';
export interface ProviderErrorVerdict {
    kind: ProviderErrorKind;
    action: 'compact' | 'retry' | 'none';
    window?: number;
    promptTokens?: number;
    promptIsLowerBound?: boolean;
    outputLimit?: number;
}
export declare function classifyProviderError(error: unknown, sent?: {
    readonly cap?: number | undefined;
}): ProviderErrorVerdict;

export type Provider = 'openai' | 'openai-responses' | 'anthropic' | 'google-genai' | 'kimi' | 'kimi-responses';
export type ProviderName = Provider | (string & {});
export type CapField = 'max_tokens' | 'max_completion_tokens' | 'max_output_tokens' | 'maxOutputTokens';
export type CapParams<Name extends string = string> = Name extends 'anthropic' ? {
    max_tokens: number;
} : {
    [Field in CapField]?: number;
};
export type CapReason = 'explicit' | 'room' | 'ceiling' | 'fallback' | 'minimum' | 'unset' | 'disabled' | 'oversized';
export interface ContextUsage {
    readonly usedContextTokens?: number | undefined;
    readonly estimatedTailTokens?: number | undefined;
    readonly staticPromptTokens?: number | undefined;
}
export interface CapOptions<Name extends string = ProviderName> extends ContextUsage {
    readonly provider: Name;
    readonly model?: string | undefined;
    readonly maxContextTokens?: number | undefined;
    readonly maxCompletionTokens?: number | undefined;
    readonly maxOutputSize?: number | undefined;
    readonly existingCapTokens?: number | undefined;
    readonly safetyMarginTokens?: number | undefined;
    readonly thinkingBudgetTokens?: number | undefined;
    readonly env?: Readonly<Record<string, string | undefined>> | undefined;
}
export interface CompletionCap<Name extends string = string> {
    tokens?: number;
    field?: CapField;
    params: CapParams<Name>;
    reason: CapReason;
    contextFull: boolean;
    thinkingBudgetTokens?: number;
    warnings: string[];
}
export declare function computeCompletionCap<Name extends ProviderName>(options: CapOptions<Name>): CompletionCap<Name>;

export interface CompletionBudgetConfig {
    readonly hardCap?: number | undefined;
    readonly fallback?: number | undefined;
}
export interface BudgetSources {
    readonly maxOutputSize?: number | undefined;
    readonly reservedContextSize?: number | undefined;
}
export interface BudgetInput {
    readonly budget: CompletionBudgetConfig | undefined;
    readonly capability: {
        readonly max_context_tokens?: number | undefined;
    } | undefined;
    readonly usedContextTokens?: number | undefined;
    readonly estimatedTailTokens?: number | undefined;
    readonly staticPromptTokens?: number | undefined;
}
export interface RoomFigures {
    usedContextTokens?: number;
    maxContextTokens?: number;
}

import { type BudgetInput, type BudgetSources, type CompletionBudgetConfig, type RoomFigures } from './host-cap.js';
export type { CompletionBudgetConfig };
interface CappedProvider<Capped> {
    readonly name?: string | undefined;
    readonly modelName?: string | undefined;
    withMaxCompletionTokens?(maxCompletionTokens: number, options?: RoomFigures): Capped;
}
export declare function resolveCompletionBudget(args: BudgetSources & {
    readonly env?: Readonly<Record<string, string | undefined>> | undefined;
}): {
    hardCap?: number;
} | undefined;
export declare function computeCompletionBudgetCap(args: Pick<BudgetInput, 'budget' | 'capability'>): number | undefined;
export declare function applyCompletionBudget<Provider, Capped = Provider>(args: BudgetInput & {
    readonly provider: Provider & CappedProvider<Capped>;
}): Provider | Capped;

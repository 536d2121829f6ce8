import { type BudgetInput, type BudgetSources, type RoomFigures } from './host-cap.js';
interface Model {
    readonly protocol: string;
    readonly providerType?: string | undefined;
    readonly name: string;
}
export declare function resolveCompletionBudget(args: BudgetSources & {
    readonly maxCompletionTokensCap?: number | undefined;
}): {
    hardCap?: number;
} | undefined;
export declare function completionBudgetParams(args: BudgetInput & {
    readonly model: Model;
}): (RoomFigures & {
    maxCompletionTokens: number;
}) | undefined;
export {};

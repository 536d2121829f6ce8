import { type BudgetInput } from './agent-core/budget.js';
import type { HostResult } from './agent-core/shapes.js';
export declare function budgetToolResultForModel<Result extends HostResult>(options: BudgetInput<Result> & {
    readonly homedir?: string | undefined;
}): Promise<Result>;

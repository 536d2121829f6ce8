import type { HostResult } from './shapes.js';
export interface BudgetInput<Result> {
    readonly toolName: string;
    readonly toolCallId: string;
    readonly result: Result;
}
export declare function isShort({ output }: HostResult): boolean;
export declare function previewFor({ toolName, toolCallId, result }: BudgetInput<HostResult>, dir: string): Promise<string | undefined>;

import type { Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions } from './types.js';
export declare const STOPPED_TEXT: string;
export declare class TurnGuard {
    #private;
    constructor(options?: TurnGuardOptions);
    static restore(snapshot: string, options?: TurnGuardOptions): TurnGuard;
    snapshot(): string;
    get stopped(): boolean;
    runStep<Call extends ToolCall>(calls: readonly Call[], execute: (call: Call) => unknown): Promise<StepResult>;
    beginStep(): void;
    checkToolCall(call: ToolCall): Decision;
    finalizeToolResult(id: string, result?: ToolResult | string): Promise<Finalized>;
    endStep(): void;
}

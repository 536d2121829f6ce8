import { type BudgetInput } from './agent-core/budget.js';
import type { HostResult, Placeholder, RepeatProperties, Trace } from './agent-core/shapes.js';
import type { TurnGuardOptions } from './types.js';
export * from './completion-budget-v2.js';
interface Hook<Context> {
    register(name: string, handler: (context: Context, next: () => Promise<void>) => Promise<void>): unknown;
}
interface Execution {
    readonly toolCall: {
        readonly id: string;
        readonly name: string;
        readonly arguments?: string | null | undefined;
    };
    readonly args: unknown;
    readonly trace?: Trace | undefined;
}
type DuplicateKind = 'same_step' | 'cross_step';
type DetectedProperties = {
    turn_id: number | undefined;
    step_no: number;
    tool_call_id: string;
    tool_name: string;
    dup_type: DuplicateKind;
    args_hash: string;
    trace_id: string | undefined;
};
export interface ToolDedupeServices extends TurnGuardOptions {
    readonly loop: {
        readonly hooks: {
            readonly onWillBeginStep: Hook<{
                readonly turnId?: number | undefined;
                readonly step?: number | undefined;
            }>;
            readonly onDidFinishStep: Hook<unknown>;
        };
    };
    readonly toolExecutor: {
        onBeforeExecuteTool(listener: (event: Execution & {
            veto(result: Placeholder): void;
        }) => void): unknown;
        recordDupType(toolCallId: string, kind: DuplicateKind): void;
        readonly hooks: {
            readonly onDidExecuteTool: Hook<Execution & {
                result: HostResult;
                stopTurn?: boolean | undefined;
            }>;
        };
    };
    readonly telemetry: {
        track2(event: 'tool_call_dedup_detected', properties: DetectedProperties): unknown;
        track2(event: 'tool_call_repeat', properties: RepeatProperties & {
            turn_id: number | undefined;
        }): unknown;
    };
}
export declare function installToolDedupe(services: ToolDedupeServices): void;
export declare function truncateForModel<Result extends HostResult>(input: BudgetInput<Result> & {
    readonly outputDir: string | undefined;
}): Promise<Result>;

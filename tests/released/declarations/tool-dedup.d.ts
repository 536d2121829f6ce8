import type { HostResult, Placeholder, RepeatProperties, Trace } from './agent-core/shapes.js';
import type { TurnGuardOptions } from './types.js';
export interface ToolCallDeduplicatorOptions extends TurnGuardOptions {
    readonly telemetry?: {
        track(event: 'tool_call_repeat', properties: RepeatProperties): unknown;
    } | undefined;
}
export declare class ToolCallDeduplicator {
    #private;
    constructor(options?: ToolCallDeduplicatorOptions);
    beginStep(trace?: Trace): void;
    endStep(): void;
    checkSameStep(toolCallId: string, toolName: string, args: unknown): Placeholder | null;
    registerSkipped(toolCallId: string, toolName: string, args: unknown, rawArguments?: string | null): void;
    finalizeResult<Result extends HostResult>(toolCallId: string, toolName: string, _args: unknown, result: Result): Promise<Result>;
}
export declare const __testing: {
    REMINDER_TEXT_1: string;
    REMINDER_TEXT_3: string;
    makeReminderText2: (count: number) => string;
    REPEAT_REMINDER_1_START: number;
    REPEAT_REMINDER_2_START: number;
    REPEAT_REMINDER_3_START: number;
    REPEAT_FORCE_STOP_STREAK: number;
};

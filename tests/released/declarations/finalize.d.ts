import type { Finalized, FinalizeOptions, ToolResult } from './types.js';
export interface FinalizeRequest extends FinalizeOptions {
    readonly toolName: string;
    readonly toolCallId: string;
    readonly result: ToolResult | string;
    readonly args?: unknown;
    readonly repeatCount?: number | undefined;
}
export declare function finalizeToolResult(request: FinalizeRequest): Promise<Finalized>;

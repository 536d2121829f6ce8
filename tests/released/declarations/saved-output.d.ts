import { type SavedOutputTool } from './native.js';
import type { TurnGuardOptions } from './types.js';
export interface ReadSavedOutputRequest {
    readonly path: string;
    readonly lineOffset?: number | undefined;
    readonly nLines?: number | undefined;
    readonly charOffset?: number | undefined;
    readonly pattern?: string | undefined;
    readonly outputDir?: string | undefined;
    readonly maxChars?: number | undefined;
}
export declare const SAVED_OUTPUT_TOOL: SavedOutputTool;
export declare function readSavedOutput(request: ReadSavedOutputRequest): Promise<string>;
export declare function runSavedOutputTool(args: unknown, options?: TurnGuardOptions): Promise<string>;

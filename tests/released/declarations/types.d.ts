export interface ToolCall {
    readonly id: string;
    readonly name: string;
    readonly args: unknown;
    readonly polling?: boolean | undefined;
    readonly dedupe?: boolean | undefined;
}
export interface ContentPart {
    readonly type: string;
    readonly [field: string]: unknown;
}
export type Json = null | boolean | number | string | object;
export interface ToolResult {
    readonly output: string | readonly ContentPart[] | Json;
    readonly isError?: boolean | undefined;
    readonly stopTurn?: boolean | undefined;
    readonly truncated?: boolean | undefined;
    readonly digest?: string | undefined;
}
export type LoopPattern = 'same_call' | 'cycle' | 'same_error' | 'changing_answers' | 'consecutive';
export interface Reminder {
    level: 1 | 2 | 3;
    count: number;
    pattern: LoopPattern;
    text: string;
}
export interface Saved {
    path: string;
    chars: number;
    bytes: number;
    lines: number;
}
export interface Finalized {
    result: ToolResult;
    stopTurn: boolean;
    reminder?: Reminder;
    saved?: Saved;
    saveError?: string;
    digest?: string;
}
export interface StepResult {
    results: Finalized[];
    stopTurn: boolean;
}
export type Decision = {
    action: 'run';
} | {
    action: 'reuse';
    originalId: string;
} | {
    action: 'refuse';
};
export type TurnGuardEvent = {
    toolName: string;
    toolCallId: string;
} & ({
    type: 'repeat';
    pattern: LoopPattern;
    count: number;
    level: 0 | 1 | 2 | 3;
    stopTurn: boolean;
} | {
    type: 'reuse';
    originalId: string;
} | {
    type: 'refusal';
} | {
    type: 'unkeyable_args';
} | ({
    type: 'save';
} & Saved) | {
    type: 'save_failed';
    error: string;
});
type Optional<T> = {
    readonly [Key in keyof T]?: T[Key] | undefined;
};
export type ReadTool = Optional<{
    name: string;
    pathArg: string;
    offsetArg: string;
    limitArg: string;
    charOffsetArg: string | null;
    patternArg: string | null;
}>;
export type ToolPolicy = Optional<{
    dedupe: boolean;
    readOnly: boolean;
    polling: boolean;
    ignoreArgs: readonly string[];
}>;
export type Store = (name: string, text: string) => string | PromiseLike<string>;
export type FinalizeOptions = Optional<{
    outputDir: string;
    maxChars: number;
    previewHeadChars: number;
    previewTailChars: number;
    thresholds: Optional<{
        remind: readonly number[];
        stop: number;
    }>;
    reminders: readonly string[];
    reminderPlacement: 'prepend' | 'append' | 'separate';
    readTool: ReadTool;
    maxSavedBytes: number;
    store: Store;
    onEvent: (event: TurnGuardEvent) => unknown;
}>;
export type TurnGuardOptions = FinalizeOptions & Optional<{
    maxStepChars: number;
    tools: Readonly<Record<string, ToolPolicy>>;
    concurrent: boolean;
    refuseRepeats: number;
    policy: 'progress' | 'consecutive';
}>;
export {};

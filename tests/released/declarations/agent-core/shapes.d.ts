export interface HostResult {
    readonly output: string | readonly {
        readonly type: string;
    }[];
    readonly isError?: boolean | undefined;
    readonly stopTurn?: boolean | undefined;
    readonly truncated?: boolean | undefined;
}
export type Placeholder = {
    readonly output: string;
} | {
    readonly output: string;
    readonly isError: true;
};
export interface Trace {
    readonly traceId?: string | undefined;
}
export type RepeatProperties = {
    tool_name: string;
    repeat_count: number;
    action: 'none' | 'r1' | 'r2' | 'r3' | 'stop';
    trace_id: string | undefined;
};

// agent-core's types, as far as turnguard looks into them.

interface Spill {
  readonly outputPath?: string | undefined;
  readonly totalChars?: number | undefined;
  readonly suffix?: string | undefined;
}

/** A tool result. Whatever else the host's own type has passes through. */
export interface HostResult {
  readonly output: string | readonly { readonly type: string }[];
  readonly isError?: boolean | undefined;
  readonly stopTurn?: boolean | undefined;
  readonly truncated?: boolean | undefined;
  /** From 2.1.0: what a tool says about its output, for when that is too long. */
  readonly spill?: Spill | undefined;
  /** From 2.1.0: the tool bounds its own output. */
  readonly spillExempt?: boolean | undefined;
}

/** What stands in for the result of a call that is not run. */
export type Placeholder =
  { readonly output: string; readonly isError?: never } | { readonly output: string; readonly isError: true };

export interface Trace {
  readonly traceId?: string | undefined;
}

/** The properties of the `tool_call_repeat` event. */
export type RepeatProperties = {
  tool_name: string;
  repeat_count: number;
  action: 'none' | 'r1' | 'r2' | 'r3' | 'stop';
  trace_id: string | undefined;
};

// The services that the host's dedupe service is given, as far as turnguard looks into them.

import type { TurnGuardOptions } from '../types.js';
import type { HostResult, Placeholder, RepeatProperties, Trace } from './shapes.js';

interface Hook<Context> {
  register(name: string, handler: (context: Context, next: () => Promise<void>) => Promise<void>): unknown;
}

export interface Execution {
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
    /** Asks for one more step. A loop that has it, as in 2.1.0, gets the repeat breaker. */
    notify?(note: { bypassMaxSteps: boolean; onConsume(): void; onDrop(): void }): unknown;
  };
  readonly toolExecutor: {
    onBeforeExecuteTool(listener: (event: Execution & { veto(result: Placeholder): void }) => void): unknown;
    recordDupType(toolCallId: string, kind: DuplicateKind): void;
    readonly hooks: {
      readonly onDidExecuteTool: Hook<Execution & { result: HostResult; stopTurn?: boolean | undefined }>;
    };
  };
  /** The repeat breaker's two events are not listed, since 0.38.0's types do not have them. */
  readonly telemetry: {
    track2(event: 'tool_call_dedup_detected', properties: DetectedProperties): unknown;
    track2(
      event: 'tool_call_repeat',
      properties: RepeatProperties & { turn_id: number | undefined },
    ): unknown;
  };
  /** Where `KIMI_CODE_REPEAT_BREAKER` is read. The default is the process's environment. */
  readonly bootstrap?: { getEnv(name: string): string | undefined } | undefined;
  /** Accepted and ignored: the counts are not agent state. */
  readonly states?: unknown;
  /** Accepted and ignored: a turn's counts end when the next turn begins. */
  readonly eventBus?: unknown;
}

// Replaces agent-core's `tool-dedup.ts`.

import { hostConfig, hostDefaults } from './agent-core/defaults.js';
import { HostRepeats, type Repeat, skippedArgs } from './agent-core/repeats.js';
import type { HostResult, Placeholder, RepeatProperties, Trace } from './agent-core/shapes.js';
import { constants, native } from './native/index.js';
import { plainCopy } from './options/config.js';
import type { TurnGuardOptions } from './types.js';

export interface ToolCallDeduplicatorOptions extends TurnGuardOptions {
  readonly telemetry?:
    | { track(event: 'tool_call_repeat', properties: RepeatProperties): unknown }
    | undefined;
}

/** Shares one result between identical calls of a step, and reminds a model that repeats a call. */
export class ToolCallDeduplicator {
  readonly #repeats: HostRepeats;
  readonly #report: (repeat: Repeat) => void;
  #trace: Trace | undefined;

  /** With no option but `telemetry`, it decides as agent-core does. */
  constructor(options?: ToolCallDeduplicatorOptions) {
    const { telemetry, ...rest } = plainCopy('options', options ?? {});
    this.#repeats = new HostRepeats(hostConfig(rest));
    this.#report = (repeat) =>
      telemetry?.track('tool_call_repeat', { ...repeat, trace_id: this.#trace?.traceId });
  }

  /** Also releases any duplicate that still waits for its original. */
  beginStep(trace?: Trace): void {
    this.#trace = trace;
    this.#repeats.beginStep();
  }

  endStep(): void {
    this.#repeats.endStep();
  }

  /** `null` if the call is to run. Otherwise a placeholder, which `finalizeResult` replaces. */
  checkSameStep(toolCallId: string, toolName: string, args: unknown): Placeholder | null {
    return this.#repeats.check(toolCallId, toolName, args);
  }

  /** Counts a call that was rejected before `checkSameStep` saw it. */
  registerSkipped(toolCallId: string, toolName: string, args: unknown, rawArguments?: string | null): void {
    if (!this.#repeats.has(toolCallId))
      this.#repeats.check(toolCallId, toolName, skippedArgs(args, rawArguments));
  }

  /** The call's arguments were fixed when it was registered, so `_args` is not looked at. */
  async finalizeResult<Result extends HostResult>(
    toolCallId: string,
    toolName: string,
    _args: unknown,
    result: Result,
  ): Promise<Result> {
    return this.#repeats.finalize(toolCallId, toolName, result, this.#report) as Result | Promise<Result>;
  }
}

const { remind, stop, firstReminder, lastReminder } = constants.agentCore;

/** The names that agent-core's own tests import. */
export const __testing = {
  REMINDER_TEXT_1: firstReminder,
  REMINDER_TEXT_3: lastReminder,
  makeReminderText2: (count: number): string => native.agentCoreSuffix(hostDefaults().settings, 2, count),
  REPEAT_REMINDER_1_START: remind[0] as number,
  REPEAT_REMINDER_2_START: remind[1] as number,
  REPEAT_REMINDER_3_START: remind[2] as number,
  REPEAT_FORCE_STOP_STREAK: stop,
};

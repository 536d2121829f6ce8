// Carries out core's plan for one result.

import { checked } from '../errors.js';
import { native, type Plan } from '../native/index.js';
import { type Config, configure, emit, plainCopy, requireString } from '../options/config.js';
import { letNodeFreeHandles } from '../options/handles.js';
import { optionsJson } from '../options/json.js';
import { cleaned, measure, replaceText, surround } from '../results/output.js';
import { Returned } from '../results/returned.js';
import { offload } from '../results/slices.js';
import type { Finalized, FinalizeOptions, ToolCall, ToolResult } from '../types.js';

export interface FinalizeRequest extends FinalizeOptions {
  readonly toolName: string;
  readonly toolCallId: string;
  readonly result: ToolResult | string;
  /** Lets the hint page the original file, and keeps a read of a saved file from being saved again. */
  readonly args?: unknown;
  /** How many times in a row this call has been made, this time included. */
  readonly repeatCount?: number | undefined;
}

/** Saves and previews oversized output, then adds the reminder. For hosts that count repeats themselves. */
export async function finalizeToolResult(request: FinalizeRequest): Promise<Finalized> {
  const { toolName, toolCallId, result, args, repeatCount, ...options } = plainCopy('request', request);
  const call = {
    id: requireString('toolCallId', toolCallId),
    name: requireString('toolName', toolName),
    args,
  };
  const config = configure(options);
  const returned = Returned.fromCaller(result);
  const [chars, count] = [returned.output.text.length, optionsJson(repeatCount ?? 1)];
  const plan: Plan = JSON.parse(
    checked(() => native.planForCount(config.settings, call.name, call.id, chars, returned.sample(), count)),
  );
  return conclude(config, await shorten(config, call, returned, plan), plan);
}

/** @internal The first half of a plan: the result without its reminder, as duplicates share it. */
export async function shorten(
  config: Config,
  call: ToolCall,
  returned: Returned | undefined,
  plan: Plan,
): Promise<Finalized> {
  await letNodeFreeHandles();
  if (!returned) return { result: { output: plan.refusal ?? '', isError: true }, stopTurn: false };
  const { output, result, stopTurn } = returned;
  if (!plan.cut) {
    const shown = plan.clean ? cleaned(output) : undefined;
    return { result: shown === undefined ? result : { ...result, output: shown }, stopTurn };
  }
  const [{ preview, ...outcome }] = await Promise.all([
    offload(config, call, output.text, plan.cut),
    returned.takeDigest(),
  ]);
  const digest = returned.digest as string;
  return { result: { ...result, output: replaceText(output, preview) }, stopTurn, ...outcome, digest };
}

/** @internal The second half: the reminder and the stop. */
export function conclude(config: Config, shortened: Finalized, plan: Plan): Finalized {
  const done = { ...shortened };
  for (const event of plan.events) emit(config, event);
  if (plan.reminder) done.reminder = plan.reminder;
  if (plan.before || plan.after) {
    const output = surround(measure(done.result.output), plan, (text) => text.toWellFormed());
    done.result = { ...done.result, output };
  }
  if (plan.stopTurn) {
    done.result = { ...done.result, stopTurn: true };
    done.stopTurn = true;
  }
  return done;
}

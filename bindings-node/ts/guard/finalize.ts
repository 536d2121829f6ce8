import { checked } from '../errors.js';
import { type NativeCall, native } from '../native/index.js';
import { type Config, configure, emit, plainCopy, requireString } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import { type Patch, patched } from '../results/patch.js';
import { givenByCaller } from '../results/returned.js';
import { finish } from '../results/task.js';
import type { Finalized, FinalizeOptions, ToolResult, TurnGuardEvent } from '../types.js';
import { argsJson } from './args.js';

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
  const [id, name] = [requireString('toolCallId', toolCallId), requireString('toolName', toolName)];
  const call = { id, name, args: argsJson(args) } as NativeCall;
  const config = configure(options);
  const given = givenByCaller(result);
  const count = optionsJson(repeatCount ?? 1);
  const work = checked(() => native.finalizeCounted(config.settings, call, given.sent, count));
  const finished = await finish<Finished>(config, work);
  return conclude(config, finished, () => given.result);
}

/** @internal What core has decided for one result. */
export interface Finished extends Omit<Finalized, 'result'> {
  /** The index of the call whose result is to be patched. With none, it is an error result. */
  source: number | null;
  patches: Patch[];
  events: TurnGuardEvent[];
}

/** @internal Reports the events, and applies the patches. */
export function conclude(
  config: Config,
  { source, patches, events, ...done }: Finished,
  resultOf: (index: number) => ToolResult,
): Finalized {
  for (const event of events) emit(config, event);
  let result: ToolResult = source === null ? { output: '', isError: true } : resultOf(source);
  for (const patch of patches) {
    // Providers refuse a lone surrogate.
    const output = patched(result.output, patch, (text) => text.toWellFormed());
    result = { ...result, output: output as ToolResult['output'] };
  }
  if (done.stopTurn && result.stopTurn !== true) result = { ...result, stopTurn: true };
  return { result, ...done };
}

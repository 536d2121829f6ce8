// The step that saves a result which is too long. Its rules are in core's `Budgeting`.

import { argsJson } from '../guard/args.js';
import { type NativeCall, native } from '../native/index.js';
import { emit } from '../options/config.js';
import { jsonText } from '../results/data.js';
import type { Patch } from '../results/patch.js';
import { finish } from '../results/task.js';
import type { TurnGuardEvent } from '../types.js';
import { hostDefaults } from './defaults.js';
import { hostResultForCore, hostText, patchedOutput } from './host-output.js';
import { hasNotes, takeNote } from './notes.js';
import type { HostResult } from './shapes.js';

export interface BudgetInput<Result> {
  readonly toolName: string;
  readonly toolCallId: string;
  readonly result: Result;
}

/** Whether `result` certainly passes as it is. It spares most results any further work. */
export function isShort({ output }: HostResult): boolean {
  return typeof output === 'string' && output.length <= hostDefaults().maxChars && !hasNotes();
}

/** As in 0.38.0: the preview with its reminder, or `undefined` wherever the host leaves a result alone. */
export async function previewFor(input: BudgetInput<HostResult>, dir: string): Promise<string | undefined> {
  return input.result.truncated === true ? undefined : (shortened(input, dir) as Promise<string | undefined>);
}

/** As in 2.1.0, where only `spillExempt` lets a long text pass: not media, nor a save that fails. */
export async function spill<Result extends HostResult>(
  input: BudgetInput<Result>,
  dir: string,
): Promise<Result> {
  if (input.result.spillExempt === true) return input.result;
  const { spill: told, ...rest } = input.result;
  const output = await shortened(input, dir, jsonText(told ?? {}));
  return output === undefined ? input.result : ({ ...rest, output, truncated: true } as Result);
}

async function shortened(
  { toolName, toolCallId, result }: BudgetInput<HostResult>,
  dir: string,
  spillJson?: string,
): Promise<HostResult['output'] | undefined> {
  const [id, text] = [String(toolCallId), hostText(result.output)];
  const note = takeNote(id, text, result);
  const { own = result.output, config = hostDefaults(), cut, args } = note ?? {};
  if (note ? cut === null : text.length <= config.maxChars) return undefined;
  const call = { id, name: String(toolName), args: argsJson(args) } as NativeCall;
  const sent = hostResultForCore({ output: own });
  const work = native.budgetForHost(config.settings, call, sent, dir, cut, spillJson);
  const { patches, events } = await finish<{ patches: Patch[]; events: TurnGuardEvent[] }>(config, work);
  for (const event of events) emit(config, event);
  return patches.length > 0 ? patchedOutput(own, patches) : undefined;
}

// The step that saves a result which is too long, as each release of the host has it.

import { type Cut, native } from '../native/index.js';
import { hasMedia, measure, type Output, replaceText } from '../results/output.js';
import { offload } from '../results/slices.js';
import { hostDefaults } from './defaults.js';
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

/** The tool's own text apart from its reminder, and how to cut it, unless it fits. */
function oversized({ toolName, toolCallId, result }: BudgetInput<HostResult>, output: Output) {
  const id = String(toolCallId);
  const note = takeNote(id, output.text, result);
  const { ownText = output.text, config = hostDefaults(), plan, args } = note ?? {};
  const cut: Cut | null | undefined = plan
    ? plan.cut
    : JSON.parse(native.cutAlone(config.settings, ownText.length));
  const { before = '', after = '' } = plan ?? {};
  return cut && { call: { id, name: String(toolName), args }, ownText, config, cut, before, after };
}

/** As in 0.38.0: the preview with its reminder, or `undefined` wherever the host leaves a result alone. */
export async function previewFor(input: BudgetInput<HostResult>, dir: string): Promise<string | undefined> {
  if (input.result.truncated === true) return undefined;
  const output = measure(input.result.output, true);
  const long = !hasMedia(output) && oversized(input, output);
  if (!long) return undefined;
  const { preview, saveError } = await offload(long.config, long.call, long.ownText, long.cut, dir);
  return saveError === undefined ? long.before + preview + long.after : undefined;
}

/** As in 2.1.0, where only `spillExempt` lets a long text pass: not media, nor a save that fails. */
export async function spill<Result extends HostResult>(
  input: BudgetInput<Result>,
  dir: string,
): Promise<Result> {
  if (input.result.spillExempt === true) return input.result;
  const output = measure(input.result.output, true);
  const long = oversized(input, output);
  if (!long) return input.result;

  const { call, ownText, config, cut, before, after } = long;
  const { spill: told, ...rest } = input.result;
  const { outputPath, totalChars, suffix = '' } = told ?? {};
  // A tool that has written its own file stands in for a store, so that nothing is saved twice.
  const { preview, saved } = await (outputPath === undefined
    ? offload(config, call, ownText, cut, dir)
    : offload({ ...config, store: () => outputPath }, { ...call, args: undefined }, ownText, cut));
  const shown = native.renderSpill(config.settings, ownText, preview, {
    ...(saved && { path: saved.path }),
    printedChars: totalChars ?? ownText.length,
    isToolsFile: outputPath !== undefined,
    // The deduplicator has put its reminder in the suffix too, for a host that keeps its own step.
    suffix: suffix.endsWith(after) ? suffix.slice(0, suffix.length - after.length) : suffix,
  });
  const text = before + shown + after;
  return { ...rest, output: hasMedia(output) ? replaceText(output, text) : text, truncated: true } as Result;
}

import { type Cut, native } from '../native/index.js';
import { hasMedia, measure } from '../results/output.js';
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

/** The preview with its reminder, or `undefined` wherever the host leaves a result alone. */
export async function previewFor(
  { toolName, toolCallId, result }: BudgetInput<HostResult>,
  dir: string,
): Promise<string | undefined> {
  if (result.truncated === true) return undefined;
  const output = measure(result.output, true);
  if (hasMedia(output)) return undefined;

  const call = { id: String(toolCallId), name: String(toolName) };
  const note = takeNote(call.id, output.text, result);
  const { ownText = output.text, config = hostDefaults(), plan, args } = note ?? {};
  const cut: Cut | null | undefined = plan
    ? plan.cut
    : JSON.parse(native.cutAlone(config.settings, ownText.length));
  if (!cut) return undefined;
  const { preview, saveError } = await offload(config, { ...call, args }, ownText, cut, dir);
  return saveError === undefined ? (plan?.before ?? '') + preview + (plan?.after ?? '') : undefined;
}

// Replaces the logic of agent-core-v2's dedupe, truncation and completion-budget services.

import { type BudgetInput, isShort, previewFor, spill } from './agent-core/budget.js';
import type { HostResult } from './agent-core/shapes.js';

export * from './agent-core/completion-budget-v2.js';
export { installToolDedupe } from './agent-core/dedupe-v2.js';
export { type CompletionBudgetConfig, computeCompletionBudgetCap } from './agent-core/host-cap.js';
export type { ToolDedupeServices } from './agent-core/services-v2.js';

/** Saves oversized text in `outputDir`, and gives the model a preview, marked `truncated`. */
export async function truncateForModel<Result extends HostResult>(
  input: BudgetInput<Result> & { readonly outputDir: string | undefined },
): Promise<Result> {
  const { outputDir, result } = input;
  if (isShort(result) || typeof outputDir !== 'string') return result;
  // 2.1.0's executor gives every result these fields, set or not, and 0.38.0's has neither.
  if ('spill' in result || 'spillExempt' in result) return spill(input, outputDir);
  const output = await previewFor(input, outputDir);
  return output === undefined ? result : { ...result, output, truncated: true };
}

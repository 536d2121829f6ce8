// Replaces agent-core's `tool-result-budget.ts`.

import { join } from 'node:path';
import { type BudgetInput, isShort, previewFor } from './agent-core/budget.js';
import type { HostResult } from './agent-core/shapes.js';

/** Saves oversized text under `homedir/tool-results`, and gives the model a preview and its reminder. */
export async function budgetToolResultForModel<Result extends HostResult>(
  options: BudgetInput<Result> & { readonly homedir?: string | undefined },
): Promise<Result> {
  const { homedir, result } = options;
  if (isShort(result) || typeof homedir !== 'string') return result;
  const output = await previewFor(options, join(homedir, 'tool-results'));
  return output === undefined ? result : { ...result, output };
}

// Replaces agent-core-v2's `completionBudget.ts`.

import {
  type BudgetInput,
  type BudgetSources,
  hostCap,
  type ResolvedBudget,
  resolveBudget,
  type WindowFigures,
} from './host-cap.js';

interface Model {
  readonly protocol: string;
  readonly providerType?: string | undefined;
  readonly name: string;
}

/** `{ hardCap }` for an explicit cap, `{}` when nothing is configured, `undefined` on opt-out. */
export function resolveCompletionBudget(
  args: BudgetSources & { readonly maxCompletionTokensCap?: number | undefined },
): ResolvedBudget | undefined {
  return resolveBudget(args.maxCompletionTokensCap, [], args.maxOutputSize);
}

/** The request parameters that carry the cap, or `undefined` when no cap is to be sent. */
export function completionBudgetParams(
  args: BudgetInput & { readonly model?: Model | undefined },
): (WindowFigures & { maxCompletionTokens: number }) | undefined {
  // A call site that was not edited passes no model, and gets the explicit cap or none.
  const { protocol, providerType, name }: Partial<Model> = args.model ?? {};
  const cap = hostCap(args, { protocol, providerType, model: name });
  return cap && { maxCompletionTokens: cap.tokens, ...cap.figures };
}

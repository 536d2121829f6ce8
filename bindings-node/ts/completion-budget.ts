// Replaces agent-core's `completion-budget.ts`.

import {
  type BudgetInput,
  type BudgetSources,
  hostCap,
  type ResolvedBudget,
  resolveBudget,
  type WindowFigures,
} from './agent-core/host-cap.js';
import { constants } from './native/index.js';

export { type CompletionBudgetConfig, computeCompletionBudgetCap } from './agent-core/host-cap.js';

interface CappedProvider<Capped> {
  readonly name?: string | undefined;
  readonly modelName?: string | undefined;
  withMaxCompletionTokens?(maxCompletionTokens: number, options?: WindowFigures): Capped;
}

/** `{ hardCap }` for an explicit cap, `{}` when nothing is configured, `undefined` on opt-out. */
export function resolveCompletionBudget(
  args: BudgetSources & { readonly env?: Readonly<Record<string, string | undefined>> | undefined },
): ResolvedBudget | undefined {
  const env = args.env ?? process.env;
  const values = constants.envVars.map((name) => env[name]);
  return resolveBudget(undefined, values, args.maxOutputSize);
}

/** A clone of `provider` with the cap for this step, or `provider` itself when no cap is to be sent. */
export function applyCompletionBudget<Provider, Capped = Provider>(
  args: BudgetInput & { readonly provider: Provider & CappedProvider<Capped> },
): Provider | Capped {
  const { provider } = args;
  if (!provider.withMaxCompletionTokens) return provider;
  const cap = hostCap(args, { protocol: provider.name, model: provider.modelName });
  return cap ? provider.withMaxCompletionTokens(cap.tokens, cap.figures) : provider;
}

// What the two engines' completion budgets share: their loose values, converted for core.

import { type HostRequest, native } from '../native/index.js';

export interface CompletionBudgetConfig {
  /** The explicit cap. */
  readonly hardCap?: number | undefined;
  /** Accepted and ignored: a cap is never guessed. */
  readonly fallback?: number | undefined;
}

export interface ResolvedBudget {
  hardCap?: number;
  /** Never set. The host's own type has it. */
  fallback?: number;
}

export interface BudgetSources {
  readonly maxOutputSize?: number | undefined;
  /** Accepted and ignored: a cap is never guessed. */
  readonly reservedContextSize?: number | undefined;
}

export interface BudgetInput {
  /** `undefined` is an opt-out. */
  readonly budget: CompletionBudgetConfig | undefined;
  readonly capability: { readonly max_context_tokens?: number | undefined } | undefined;
  /** The last measured usage. 0 means that nothing was measured yet. */
  readonly usedContextTokens?: number | undefined;
  /** The messages added since. */
  readonly estimatedTailTokens?: number | undefined;
  /** The system prompt and tool schemas, when the measurement lacks them. */
  readonly staticPromptTokens?: number | undefined;
}

/** With these, the host's provider cuts a cap to what is left of the window. */
export interface WindowFigures {
  usedContextTokens?: number;
  maxContextTokens?: number;
}

type Maybe = number | undefined;

const asNumber = (value: unknown): Maybe =>
  value === undefined || value === null || value === '' ? undefined : Number(value);

const asText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** @internal */
export function resolveBudget(cap: unknown, env: unknown[], size: unknown): ResolvedBudget | undefined {
  return native.resolveHostBudget(asNumber(cap), env.map(asNumber), asNumber(size)) ?? undefined;
}

/** @internal The cap to send, if any, and the figures to pass on with it. */
export function hostCap(
  input: BudgetInput,
  target: { protocol?: unknown; providerType?: unknown; model?: unknown },
): { tokens: number; figures: WindowFigures } | undefined {
  const { usedContextTokens } = input;
  const maxContextTokens = input.capability?.max_context_tokens;
  const cap = native.hostCap({
    protocol: asText(target.protocol),
    providerType: asText(target.providerType),
    model: asText(target.model),
    optedOut: !input.budget,
    hardCap: asNumber(input.budget?.hardCap),
    maxContextTokens: asNumber(maxContextTokens),
    usedContextTokens: asNumber(usedContextTokens),
    estimatedTailTokens: asNumber(input.estimatedTailTokens),
    staticPromptTokens: asNumber(input.staticPromptTokens),
  } as HostRequest);
  if (!cap) return undefined;
  const figures: WindowFigures = {};
  if (cap.withUsage && usedContextTokens !== undefined) figures.usedContextTokens = usedContextTokens;
  if (maxContextTokens !== undefined) figures.maxContextTokens = maxContextTokens;
  return { tokens: cap.tokens, figures };
}

/** The hard cap, at least 1, or `undefined` when there is none. */
export function computeCompletionBudgetCap(
  args: Pick<BudgetInput, 'budget' | 'capability'>,
): number | undefined {
  return hostCap({ budget: args.budget, capability: undefined }, {})?.tokens;
}

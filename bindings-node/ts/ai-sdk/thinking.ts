// Finds and replaces the thinking budget in a request's `providerOptions`.

import type { ProviderData } from './shapes.js';

/** Anthropic's, Bedrock's and Google's setting, each with its field for the budget. */
const BUDGETS = {
  thinking: 'budgetTokens',
  reasoningConfig: 'budgetTokens',
  thinkingConfig: 'thinkingBudget',
};

interface Budget {
  readonly provider: string;
  readonly name: string;
  readonly field: string;
  readonly setting: Readonly<Record<string, unknown>>;
}

function budgetsIn(options: ProviderData): Budget[] {
  return Object.entries(options).flatMap(([provider, settings]) =>
    Object.entries(BUDGETS).flatMap(([name, field]) => {
      const setting = settings?.[name] as Budget['setting'] | undefined;
      const isSet = typeof setting?.[field] === 'number' && setting.type !== 'disabled';
      return isSet ? { provider, name, field, setting } : [];
    }),
  );
}

export function thinkingBudget(options: ProviderData = {}): number | undefined {
  const [first] = budgetsIn(options);
  return first?.setting[first.field] as number | undefined;
}

/** 0 turns thinking off. */
export function withBudget(options: ProviderData = {}, tokens: number): ProviderData {
  const changed = { ...options };
  for (const { provider, name, field, setting } of budgetsIn(options)) {
    const lowered = tokens === 0 && setting.type ? { type: 'disabled' } : { ...setting, [field]: tokens };
    changed[provider] = { ...changed[provider], [name]: lowered };
  }
  return changed;
}

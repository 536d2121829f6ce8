// What providers keep in `providerOptions`. Each has its own key, and many share their fields.

import type { ProviderData } from './shapes.js';

/** The first value that any provider has for `field`. */
export function optionIn(options: ProviderData | undefined, field: string): unknown {
  return Object.values(options ?? {}).find((it) => it?.[field] != null)?.[field];
}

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

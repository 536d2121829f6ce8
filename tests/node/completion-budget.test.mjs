import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as v2 from 'turnguard/agent-core-v2';
import {
  applyCompletionBudget,
  computeCompletionBudgetCap,
  resolveCompletionBudget,
} from 'turnguard/completion-budget';

const NEWER = 'KIMI_MODEL_MAX_COMPLETION_TOKENS';
const OLDER = 'KIMI_MODEL_MAX_TOKENS';
const capability = { max_context_tokens: 100_000 };
const OPUS = 'claude-opus-4-1';

describe('v1 resolveCompletionBudget', () => {
  for (const [name, args, wanted] of [
    ['nothing configured', { reservedContextSize: 50_000 }, {}],
    ['the model size', { maxOutputSize: 400 }, { hardCap: 400 }],
    [
      'the newer variable first',
      { maxOutputSize: 400, env: { [NEWER]: '200', [OLDER]: '300' } },
      { hardCap: 200 },
    ],
    ['a variable that is no integer', { env: { [NEWER]: '1.5', [OLDER]: '300' } }, { hardCap: 300 }],
    ['an empty variable', { env: { [NEWER]: '', [OLDER]: '300' } }, { hardCap: 300 }],
    ['a variable as JavaScript reads it', { env: { [NEWER]: '0x100' } }, { hardCap: 256 }],
    ['an opt-out', { maxOutputSize: 400, env: { [OLDER]: '0' } }, undefined],
    ['a negative size', { maxOutputSize: -1 }, {}],
    ['a size that is NaN', { maxOutputSize: Number.NaN }, {}],
    ['a fractional size', { maxOutputSize: 0.5 }, { hardCap: 1 }],
    ['an endless size', { maxOutputSize: Number.POSITIVE_INFINITY }, { hardCap: Number.MAX_SAFE_INTEGER }],
  ]) {
    test(name, () => assert.deepEqual(resolveCompletionBudget({ env: {}, ...args }), wanted));
  }

  test('the process environment by default', (t) => {
    process.env[NEWER] = '777';
    t.after(() => delete process.env[NEWER]);
    assert.deepEqual(resolveCompletionBudget({}), { hardCap: 777 });
  });
});

test('v1 computeCompletionBudgetCap gives the hard cap, at least 1, and never a guess', () => {
  const budgets = [{ hardCap: 200_000 }, { hardCap: 0 }, { hardCap: -3 }, { fallback: 32_000 }, {}];
  const caps = budgets.map((budget) => computeCompletionBudgetCap({ budget, capability }));
  assert.deepEqual(caps, [200_000, 1, 1, undefined, undefined]);
});

describe('v1 applyCompletionBudget', () => {
  const provider = (name, modelName) => ({
    name,
    modelName,
    withMaxCompletionTokens(cap, figures) {
      return { cap, figures, of: this.name };
    },
  });
  const hard = (hardCap) => ({ budget: { hardCap } });

  for (const [title, name, args, wanted] of [
    ['no cap is guessed', 'openai', { usedContextTokens: 10 }, 'same'],
    ['a cap that fits stands', 'google_genai', { ...hard(50_000), usedContextTokens: 20_000 }, 50_000],
    ['a larger one is cut', 'google_genai', { ...hard(90_000), usedContextTokens: 20_000 }, 53_976],
    ['unmeasured, a cap of the window', 'openai', { ...hard(100_000), usedContextTokens: 0 }, 'same'],
    ['unmeasured, a large cap', 'openai', { ...hard(90_000), usedContextTokens: 0 }, 25_000],
    ['unmeasured, a quarter of the window', 'kimi', { usedContextTokens: 0 }, 25_000],
    ['a tail is no measurement', 'kimi', { usedContextTokens: 0, estimatedTailTokens: 50 }, 25_000],
    ['a tail of 25,000 is assumed', 'kimi', { usedContextTokens: 20_000 }, 80_000 - 1024 - 25_000],
    ['unless it is given', 'kimi', { usedContextTokens: 20_000, estimatedTailTokens: 0 }, 80_000 - 1024],
    [
      'an estimate counts twice',
      'kimi',
      { usedContextTokens: 0, estimatedTailTokens: 5_000.5, staticPromptTokens: 10_000 },
      100_000 - 1024 - 30_000,
    ],
    ['the margin takes at most half', 'kimi', { usedContextTokens: 80_000 }, 10_000],
    ['and never the last 4,096', 'kimi', { usedContextTokens: 95_000 }, 4096],
    [
      'a tail that leaves under 4,096',
      'kimi',
      { ...hard(9000), usedContextTokens: 60_000, estimatedTailTokens: 39_000 },
      9000,
    ],
    ['compaction without its usage', 'kimi', hard(100_000), 25_000],
    ['no window', 'kimi', { capability: undefined, usedContextTokens: 10 }, 'same'],
    ['an opt-out', 'kimi', { budget: undefined, usedContextTokens: 10 }, 'same'],
    ['the minimum', 'openai-responses', hard(5), 16],
    ['never cut below a thinking budget', 'anthropic', { usedContextTokens: 90_000 }, 32_000],
    ['an opt-out, which its API refuses', 'anthropic', { budget: undefined }, 32_000],
    ['the ceiling', 'anthropic', {}, 32_000],
    ['no more than a small window', 'anthropic', { capability: { max_context_tokens: 16_000 } }, 16_000],
    ['the explicit cap', 'homemade', { ...hard(200_000), usedContextTokens: 20_000 }, 53_976],
    ['or none', 'homemade', { usedContextTokens: 10 }, 'same'],
    [
      'figures that are no numbers',
      'openai',
      { ...hard(500), usedContextTokens: Number.NaN, capability: undefined },
      500,
    ],
  ]) {
    test(`${name}: ${title}`, () => {
      const given = provider(name, OPUS);
      const got = applyCompletionBudget({ provider: given, budget: {}, capability, ...args });
      assert.equal(got === given ? 'same' : got.cap, wanted);
    });
  }

  test('the provider gets the figures that it always got', () => {
    const got = applyCompletionBudget({
      provider: provider('homemade'),
      ...hard(9),
      capability,
      usedContextTokens: 7,
    });
    assert.deepEqual(got, {
      cap: 9,
      figures: { usedContextTokens: 7, maxContextTokens: 100_000 },
      of: 'homemade',
    });
  });

  test('a provider that takes no cap is returned', () => {
    const given = { name: 'kimi' };
    assert.equal(applyCompletionBudget({ provider: given, ...hard(9), capability }), given);
  });
});

describe('v2', () => {
  test('the override beats the model size, and opts out at 0', () => {
    const resolve = (maxCompletionTokensCap) =>
      v2.resolveCompletionBudget({ maxCompletionTokensCap, maxOutputSize: 400 });
    assert.deepEqual([100, 0, undefined].map(resolve), [{ hardCap: 100 }, undefined, { hardCap: 400 }]);
  });

  const params = (model, budget, usedContextTokens = 10_000) =>
    v2.completionBudgetParams({ model, budget, capability, usedContextTokens });

  for (const [title, model, budget, wanted] of [
    ['no cap is guessed', { protocol: 'openai', name: 'local' }, {}, undefined],
    ['Kimi gets what fits', { protocol: 'openai', providerType: 'kimi', name: 'k2' }, {}, 63_976],
    [
      'Kimi gets what fits on Responses',
      { protocol: 'openai_responses', providerType: 'kimi', name: 'k2' },
      {},
      63_976,
    ],
    [
      'Kimi on the Anthropic protocol',
      { protocol: 'anthropic', providerType: 'kimi', name: 'k2' },
      {},
      63_976,
    ],
    ["Anthropic's ceiling", { protocol: 'anthropic', name: OPUS }, { hardCap: 50_000 }, 32_000],
    ['an opt-out', { protocol: 'openai', providerType: 'kimi', name: 'k2' }, undefined, undefined],
    ['no model gets the explicit cap', undefined, { hardCap: 20_000 }, 20_000],
  ]) {
    test(title, () => {
      const figures = { usedContextTokens: 10_000, maxContextTokens: 100_000 };
      assert.deepEqual(params(model, budget), wanted && { maxCompletionTokens: wanted, ...figures });
    });
  }

  test('an opt-out leaves an unknown Anthropic model the 64,000 of the table', () => {
    const model = { protocol: 'anthropic', name: 'unknown' };
    const got = v2.completionBudgetParams({ model, budget: undefined, capability: undefined });
    assert.deepEqual(got, { maxCompletionTokens: 64_000 });
  });

  // The provider cuts the cap to what is left by itself whenever it is told the usage.
  const KIMI = { protocol: 'openai', providerType: 'kimi', name: 'k2' };
  for (const [title, model, hardCap, wanted] of [
    ['Kimi with no cap set', KIMI, undefined, 25_000],
    ["Kimi's summary", KIMI, 100_000, 25_000],
    ['a cap that was set', { protocol: 'openai', name: 'local' }, 8000, 8000],
    ['a smaller cap that was set', { protocol: 'openai_responses', name: 'gpt-5' }, 500, 500],
    ['a cap of the whole window', { protocol: 'openai', name: 'local' }, 100_000, undefined],
    ["Anthropic's ceiling", { protocol: 'anthropic', name: OPUS }, undefined, 32_000],
    ['a protocol that is not in the table', { protocol: 'homemade', name: 'any' }, 8000, 8000],
    ['no model', undefined, 8000, 8000],
  ]) {
    test(`under 4,096 tokens left count as unmeasured, and the usage is held back: ${title}`, () => {
      for (const used of [95_905, 100_000, 250_000]) {
        const expected = wanted && { maxCompletionTokens: wanted, maxContextTokens: 100_000 };
        assert.deepEqual(params(model, { hardCap }, used), expected);
      }
    });
  }

  test('4,096 tokens left cut the cap', () => {
    assert.deepEqual(params(KIMI, { hardCap: 100_000 }, 95_904), {
      maxCompletionTokens: 4096,
      usedContextTokens: 95_904,
      maxContextTokens: 100_000,
    });
  });
});

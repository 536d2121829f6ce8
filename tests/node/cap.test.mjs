// What the golden cases cannot say: the process environment, attempts, and values that are not JSON.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { CapGuard, classifyProviderError, computeCompletionCap, estimateTokens } from 'turnguard';

const TOO_LONG = 'Prompt too long';
const provider = 'openai';

const throwing = (name, rest = {}) =>
  Object.defineProperty(rest, name, {
    enumerable: true,
    get() {
      throw new Error('no reading');
    },
  });

function nested(depth, key, innermost = {}) {
  let value = innermost;
  for (let level = 0; level < depth; level += 1) value = { [key]: value };
  return value;
}

function cyclic(key, rest = {}) {
  rest[key] = rest;
  return rest;
}

test('the process environment is read, unless env is given', (t) => {
  process.env.KIMI_MODEL_MAX_COMPLETION_TOKENS = '777';
  t.after(() => delete process.env.KIMI_MODEL_MAX_COMPLETION_TOKENS);
  assert.equal(computeCompletionCap({ provider }).tokens, 777);
  assert.equal(computeCompletionCap({ provider, env: process.env }).tokens, 777);
  assert.equal(new CapGuard({ provider }).begin().tokens, 777);
  assert.equal(computeCompletionCap({ provider, env: {} }).tokens, undefined);
});

describe('an attempt', () => {
  const sum = (prompt, cap) => `input length and max_tokens exceed context limit: ${prompt} + ${cap} > 50000`;

  test('follows its retries, with a thinking budget that fits', () => {
    const attempt = new CapGuard({ provider: 'anthropic', thinkingBudgetTokens: 16_000, env: {} }).begin();
    assert.deepEqual([attempt.tokens, attempt.thinkingBudgetTokens], [64_000, 16_000]);
    assert.equal(attempt.retry(new Error('socket hang up')), false);
    assert.equal(attempt.retry(sum(40_000, 64_000)), true);
    assert.deepEqual([attempt.params, attempt.thinkingBudgetTokens], [{ max_tokens: 10_000 }, 5000]);
  });

  test('forgets a cap that is dropped', () => {
    const attempt = new CapGuard({ provider, maxCompletionTokens: 9000 }).begin();
    assert.equal(attempt.retry('Context length exceeded'), true);
    assert.deepEqual([attempt.tokens, attempt.field, attempt.params], [undefined, undefined, {}]);
  });

  test('throws an overflow with the figures and the cause', () => {
    const cause = new Error(sum(49_900, 9000));
    assert.throws(() => new CapGuard({ provider, maxCompletionTokens: 9000 }).begin().retry(cause), {
      name: 'ContextOverflowError',
      message:
        'the prompt (49900 tokens) is too long for the context window (50000 tokens) to hold an answer; compact the conversation',
      window: 50_000,
      promptTokens: 49_900,
      cause,
    });
  });
});

describe('wrong use is a TurnGuardError', () => {
  const guard = new CapGuard({ provider });
  const takers = {
    computeCompletionCap,
    CapGuard: (options) => new CapGuard(options),
    begin: (usage) => guard.begin(usage),
    send: (usage) => guard.send(usage, () => 'answered'),
    'classifyProviderError (sent)': (sent) => classifyProviderError('', sent),
  };
  const values = {
    'a number': 5,
    'a string': 'openai',
    'a list': [],
    'a Map': new Map(),
    'a function': () => {},
    NaN: { provider, usedContextTokens: Number.NaN },
    'a bigint': { provider, usedContextTokens: 5n },
    'a throwing getter': throwing('usedContextTokens', { provider }),
    'a throwing env': { provider, env: throwing('KIMI_MODEL_MAX_TOKENS') },
    'a cycle': cyclic('model', { provider }),
    'depth 200': nested(200, 'model'),
    'depth 100,000': nested(100_000, 'model'),
  };
  for (const [name, take] of Object.entries(takers)) {
    test(name, async () => {
      for (const [what, value] of Object.entries(values)) {
        await assert.rejects(async () => take(value), { name: 'TurnGuardError' }, what);
      }
    });
  }

  test('no options', () => {
    assert.throws(() => computeCompletionCap(), { message: 'options must be an object, but is null' });
  });

  test('a value that JSON cannot hold is named by its type', () => {
    assert.throws(() => computeCompletionCap({ provider, usedContextTokens: 5n }), {
      message: 'usedContextTokens must be a whole number, 0 or more, but is of type bigint',
    });
  });

  test('no function to send with', () =>
    assert.rejects(guard.send({}), { message: 'send must be a function, but is undefined' }));

  test('estimateTokens', () => {
    const wrong = [
      undefined,
      null,
      5,
      () => {},
      throwing('text'),
      cyclic('a'),
      nested(128, 'a'),
      nested(100_000, 'a'),
    ];
    for (const request of wrong) {
      assert.throws(() => estimateTokens(request), { name: 'TurnGuardError', code: 'invalid_argument' });
    }
    assert.throws(() => estimateTokens('a', 'gpt-5'), /options must be an object: { model }/);
    assert.throws(() => estimateTokens('a', { model: 5 }), /model must be a string/);
  });
});

describe('any error can be classified', () => {
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  for (const [name, error, kind] of [
    ['undefined', undefined, 'other'],
    ['a symbol', Symbol(TOO_LONG), 'other'],
    ['a revoked proxy', revoked.proxy, 'other'],
    ['a list of a billion holes', new Array(1e9), 'other'],
    ['a throwing getter', throwing('status', { message: TOO_LONG }), 'prompt_too_long'],
    ['a cyclic cause', cyclic('cause', new Error(TOO_LONG)), 'prompt_too_long'],
    ['100,000 causes', { message: TOO_LONG, cause: nested(100_000, 'cause') }, 'prompt_too_long'],
    ['the deepest message that is read', nested(31, 'cause', TOO_LONG), 'prompt_too_long'],
    ['a message below that', nested(32, 'cause', TOO_LONG), 'other'],
    ['a lone surrogate', `\ud83d ${TOO_LONG}`, 'prompt_too_long'],
    ['bytes', { body: Buffer.from(TOO_LONG) }, 'prompt_too_long'],
    [
      'the last error of a retry loop',
      { lastError: { responseBody: `{"error":"${TOO_LONG}"}` } },
      'prompt_too_long',
    ],
  ]) {
    test(name, () => assert.equal(classifyProviderError(error).kind, kind));
  }
});

test('estimateTokens counts bytes as one image, and a lone surrogate as one symbol', () => {
  const bytes = [Buffer.alloc(100_000), new Uint8Array(100_000), new ArrayBuffer(100_000)];
  assert.deepEqual(bytes.map(estimateTokens), [4784, 4784, 4784]);
  assert.equal(estimateTokens({ '\ud83d': '\ud83d' }), estimateTokens({ '\ufffd': '\ufffd' }));
});

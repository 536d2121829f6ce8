import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ContextOverflowError } from 'turnguard';
import { chatAnswer } from '../../servers/scripted-server.mjs';
import { call, inTurn, onEachSdk, tool } from './support.mjs';

/** A server with a window of 10,000, for which a character is a token. */
function strict({ messages: [{ content }], max_tokens: cap = 0 }) {
  const sum = `${content.length + cap} tokens (${content.length} in the messages, ${cap} in the completion)`;
  const message = `This model's maximum context length is 10000 tokens. However, you requested ${sum}.`;
  return content.length + cap > 10_000 ? message : undefined;
}

function strictInStream(body) {
  const message = strict(body);
  return message && body.stream ? [{ error: { message } }] : message;
}

const ceiling = ({ max_tokens: cap }) => (cap > 3000 ? 'max_tokens must be at most 3000' : undefined);

const openai = { provider: 'openai' };
const tools = { read: tool(() => 'word '.repeat(400)) };
const caps = (model) => model.requests.map(({ maxOutputTokens }) => maxOutputTokens);

await onEachSdk((sdk) => {
  /** A model whose server answers unless it has a `refusal`, and the caps that it was sent. */
  async function served(t, refusal) {
    const { model, bodies } = await sdk.served(t, (body) => refusal(body) ?? chatAnswer(body, 'done'));
    return { model, sent: () => bodies.map((body) => body.max_tokens) };
  }

  for (const refusal of sdk.streams ? [strict, strictInStream] : [strict]) {
    test(`${refusal.name}: a cap that the server refuses is lowered to the room`, async (t) => {
      const { model, sent } = await served(t, refusal);
      const { text } = await sdk.run(
        { model, prompt: 'x'.repeat(4000), maxOutputTokens: 8000 },
        { cap: openai },
      );
      assert.deepEqual([text, sent()], ['done', [8000, 6000]]);
    });

    test(`${refusal.name}: a prompt that does not fit is an overflow`, async (t) => {
      const { model, sent } = await served(t, refusal);
      await assert.rejects(
        sdk.run({ model, prompt: 'x'.repeat(11_000) }, { cap: openai }),
        ContextOverflowError,
      );
      assert.deepEqual(sent(), [undefined]);
    });
  }

  test("an agent's later runs know the ceiling, also without the option", async (t) => {
    const { model, sent } = await served(t, ceiling);
    const ask = sdk.agent({ model, maxOutputTokens: 8000 });
    for (const prompt of 'ab') await ask({ prompt });
    assert.deepEqual(sent(), [8000, 3000, 3000]);
  });

  for (const [title, message, options] of [
    ['another error', 'The model is not loaded.', { cap: openai }],
    ["a refusal of the field's name", "Unsupported parameter: 'max_tokens'.", { cap: openai }],
  ]) {
    test(`${title} passes after one request`, async (t) => {
      const { model, sent } = await served(t, () => message);
      await assert.rejects(sdk.run({ model, maxOutputTokens: 8000 }, options), {
        name: 'AI_APICallError',
        message,
      });
      assert.deepEqual(sent(), [8000]);
    });
  }

  test('a cap is never guessed or raised, and the environment is not read', async (t) => {
    process.env.KIMI_MODEL_MAX_COMPLETION_TOKENS = '77';
    t.after(() => delete process.env.KIMI_MODEL_MAX_COMPLETION_TOKENS);
    const model = sdk.model(inTurn(), { modelId: 'claude-opus-4-1' });
    for (const [maxOutputTokens, cap] of [
      [undefined, { maxContextTokens: 100_000, env: undefined }],
      [undefined, { provider: 'anthropic', model: undefined }],
      [500, { maxCompletionTokens: 900 }],
      [900, { maxOutputSize: 600 }],
      [700, { maxCompletionTokens: 0 }],
    ]) {
      await sdk.run({ model, maxOutputTokens }, { cap: { ...openai, ...cap } });
    }
    assert.deepEqual(caps(model), [undefined, undefined, 500, 600, 700]);
  });

  /** The cap of the step after one whose prompt measured `inputTokens`. */
  async function secondCap(
    prepareStep,
    inputTokens = 90_000,
    options = { ...openai, maxOutputSize: 50_000 },
  ) {
    const model = sdk.model(inTurn([call('read')]), { inputTokens });
    await sdk.run({ model, tools, prepareStep }, { cap: { ...options, maxContextTokens: 100_000 } });
    return caps(model)[1];
  }

  test('the room follows the measured usage and the results since', async () => {
    const cap = await secondCap();
    assert.ok(cap > 9000 && cap < 9600, `the cap is ${cap}`);
  });

  test('a measurement does not outlive a compaction', async () => {
    const compacts = ({ steps }) => ({
      messages: [
        { role: 'user', content: steps.length > 0 ? 'A summary.' : 'A long history. '.repeat(20_000) },
      ],
    });
    assert.equal(await secondCap(compacts), 50_000);
  });

  test('a measurement above the window is left to the server', async () => {
    assert.equal(await secondCap(undefined, 150_000), 50_000);
    assert.equal(await secondCap(undefined, 150_000, { provider: 'kimi' }), 25_000);
  });

  test('another model that prepareStep picks is left alone', async () => {
    const other = sdk.model(inTurn(), { modelId: 'other' });
    const settings = { model: sdk.model(inTurn()), prepareStep: () => ({ model: other }) };
    await sdk.run(settings, { cap: { ...openai, maxOutputSize: 100 } });
    assert.deepEqual(caps(other), [undefined]);
  });
});

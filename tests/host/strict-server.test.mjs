// The cap's edits, against a server that refuses a prompt and cap that exceed the window.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { chatAnswer } from '../servers/scripted-server.mjs';
import { beforeRelease, RELEASE_OF, runCli } from './cli.mjs';

const READ = { name: 'Read', arguments: '{"path":"notes.txt"}' };
const EVERY_EDIT = ['tail', 'staticPrompt', 'compaction'];
const KIMI = { type: 'kimi' };

/**
 * The requests of a turn in which the model reads a file and answers. The server counts four
 * characters as a token, as the host does, but three in a tool's result. It adds `history` tokens.
 */
async function requests(t, engine, edits, { history = 0, window = 262_144, ...model }) {
  const seen = [];
  function reply(body, index) {
    const results = body.messages.filter(({ role }) => role === 'tool');
    const chars = JSON.stringify([body.messages, body.tools]).length + JSON.stringify(results).length / 3;
    const prompt = Math.ceil(chars / 4) + (index === 0 || results.length > 0 ? history : 0);
    const cap = body.max_tokens ?? body.max_completion_tokens;
    const spare = window - prompt - (cap ?? 0);
    seen.push({ cap, spare });
    if (spare < 0) return 'The prompt and the cap do not fit.';
    const usage = { prompt_tokens: prompt, completion_tokens: 30, total_tokens: prompt + 30 };
    return chatAnswer(body, index === 0 ? READ : 'done', usage);
  }
  await runCli(t, { engine, edits: ['cap', ...edits], reply, window, ...model });
  return seen;
}

/** The request was accepted, and its cap took all of the window but the margin. */
function assertFills({ spare }, most = 32_000) {
  assert.ok(spare >= 0 && spare < most, `the request left ${spare} tokens of the window`);
}

for (const engine of Object.keys(RELEASE_OF)) {
  describe(`${engine}: no request is refused`, engine === 'current' ? {} : beforeRelease, () => {
    test('Kimi, with the first swap alone', async (t) => {
      const [first, second] = await requests(t, engine, [], KIMI);
      assert.equal(first.cap, 262_144 / 4);
      assertFills(second);
    });

    test('Kimi, with every edit', async (t) => {
      const [first, second] = await requests(t, engine, EVERY_EDIT, KIMI);
      assert.ok(first.cap > 262_144 / 2, `the first cap is ${first.cap}`);
      assertFills(second, engine === 'v1' ? 32_000 : 8000);
    });

    test('OpenAI with a cap of nearly the window, with every edit', async (t) => {
      const model = { type: 'openai', window: 131_072, maxOutputSize: 120_000 };
      const [first, second] = await requests(t, engine, EVERY_EDIT, model);
      assert.ok(first.cap > 131_072 / 4, `the first cap is ${first.cap}`);
      assertFills(second);
    });
  });

  describe(`${engine}: compaction`, beforeRelease, () => {
    test('usage makes it fit a nearly full window', async (t) => {
      const nearlyFull = { type: 'openai', history: 205_000 };
      const [, before] = await requests(t, engine, ['tail'], nearlyFull);
      assert.equal(before.cap, 262_144 / 4);
      assert.ok(before.spare < 0);
      const [, after, ...rest] = await requests(t, engine, ['tail', 'compaction'], nearlyFull);
      assertFills(after, 16_000);
      assert.deepEqual(
        rest.map(({ cap }) => cap),
        [undefined],
      );
    });

    test('a history past the configured window leaves the summary a cap that it can use', async (t) => {
      const edits = ['cap', 'tail', 'compaction'];
      const usage = { prompt_tokens: 99_000, completion_tokens: 30 };
      const reply = (body, index) =>
        chatAnswer(body, index === 0 ? READ : 'done', index === 0 ? usage : undefined);
      const [, summary, ...rest] = await runCli(t, { engine, edits, reply, window: 100_000, ...KIMI });
      assert.deepEqual([summary.max_completion_tokens, rest.length], [25_000, 1]);
    });
  });
}

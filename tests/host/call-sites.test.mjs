// Each call-site edit, against a server that refuses a prompt and cap that exceed the window.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { chatAnswer } from '../servers/scripted-server.mjs';
import { beforeRelease, RELEASE_OF, runCli } from './cli.mjs';

const WINDOW = 262_144;
const READ = { name: 'Read', arguments: '{"path":"notes.txt"}' };

/**
 * The requests of a turn in which the model reads a file and answers. The server counts four
 * characters as a token, but only nine tenths of what a tool returned, and adds `history` tokens.
 */
async function requests(t, engine, edits, { history = 0, ...model }) {
  const seen = [];
  function reply(body, index) {
    const results = body.messages.filter(({ role }) => role === 'tool');
    const chars = JSON.stringify([body.messages, body.tools]).length - JSON.stringify(results).length / 10;
    const prompt = Math.ceil(chars / 4) + (index === 0 || results.length > 0 ? history : 0);
    const cap = body.max_tokens ?? body.max_completion_tokens;
    seen.push({ cap, spare: WINDOW - prompt - (cap ?? 0) });
    if (seen.at(-1).spare < 0) return 'The prompt and the cap do not fit.';
    const usage = { prompt_tokens: prompt, completion_tokens: 30, total_tokens: prompt + 30 };
    return chatAnswer(body, index === 0 ? READ : 'done', usage);
  }
  await runCli(t, { engine, edits: ['cap', ...edits], reply, window: WINDOW, ...model });
  return seen;
}

function assertFills({ spare }, most) {
  assert.ok(spare >= 0 && spare < most, `the request left ${spare} tokens of the window`);
}

for (const engine of Object.keys(RELEASE_OF)) {
  describe(engine, beforeRelease, () => {
    const kimi = { type: 'kimi' };

    test('the static figure makes the first request fit', async (t) => {
      const [before] = await requests(t, engine, ['tail'], kimi);
      assert.ok(before.spare < -10_000);
      const [after] = await requests(t, engine, ['tail', 'staticPrompt'], kimi);
      assertFills(after, 20_000);
    });

    test('the tail makes the request after a tool result fit', async (t) => {
      const [, before] = await requests(t, engine, ['staticPrompt'], kimi);
      assert.ok(before.spare < -4000);
      const [, after] = await requests(t, engine, ['staticPrompt', 'tail'], kimi);
      assertFills(after, 1000);
    });

    test('usage makes the compaction of a nearly full window fit', async (t) => {
      const nearlyFull = { type: 'openai', history: 205_000 };
      const [, before] = await requests(t, engine, ['tail'], nearlyFull);
      assert.equal(before.cap, 131_072);
      assert.ok(before.spare < 0);
      const [, after, ...rest] = await requests(t, engine, ['tail', 'compaction'], nearlyFull);
      assertFills(after, 2000);
      assert.deepEqual(
        rest.map(({ cap }) => cap),
        [undefined],
      );
    });

    test('a history past the configured window leaves the summary its cap', async (t) => {
      const edits = ['cap', 'tail', 'compaction'];
      const usage = { prompt_tokens: 99_000, completion_tokens: 30 };
      const reply = (body, index) =>
        chatAnswer(body, index === 0 ? READ : 'done', index === 0 ? usage : undefined);
      const [, summary, ...rest] = await runCli(t, { engine, edits, reply, window: 100_000, ...kimi });
      assert.deepEqual([summary.max_completion_tokens, rest.length], [100_000, 1]);
    });
  });
}

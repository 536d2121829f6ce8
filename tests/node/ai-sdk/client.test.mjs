// Whole runs through the AI SDK's clients for Chat Completions, Anthropic and Bedrock, and the example.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, mock, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { STOPPED_TEXT } from 'turnguard';
import { stopOf } from 'turnguard/ai-sdk';
import {
  ANSWER,
  assertAppendOnly,
  neverListens,
  read,
  readsOn,
  reminded,
  runsAway,
  serveFor,
  textAt,
} from '../../servers/model-server.mjs';
import { tempDir } from '../support.mjs';
import { onEachSdk, tool } from './support.mjs';

const LOOP = '..RRRRRRRRRR';
const GO = { role: 'user', content: 'go' };
const CUT = { call: { name: 'read', args: '{"path":"a very long' }, hitCap: true };

await onEachSdk((sdk) => {
  for (const api of sdk.streams ? ['chat', 'anthropic'] : ['chat', 'anthropic', 'converse']) {
    describe(api, () => defineFor(sdk, api));
  }
});

function defineFor(sdk, api) {
  async function served(t, script, modelId) {
    const { url, requests } = await serveFor(t, script);
    const events = [];
    const run = (settings, options) =>
      sdk.run(
        {
          model: sdk.clients[api](url, modelId),
          tools: { read: tool(({ path }) => textAt(path)) },
          ...settings,
        },
        { outputDir: tempDir(t), onEvent: (event) => events.push(event), ...options },
      );
    return { run, requests, events };
  }

  test('a loop on a large result ends, and so does the next turn, with every request appended to', async (t) => {
    const { run, requests } = await served(t, neverListens);
    const tools = { read: tool(() => 'a line of the log\n'.repeat(5000)) };
    const options = { outputDir: tempDir(t) };
    const { text, messages, result } = await run({ tools, messages: [GO] }, options);
    assert.equal(text, api === 'converse' ? STOPPED_TEXT : ANSWER);
    assert.deepEqual(await stopOf(result), { pattern: 'same_call', count: 12 });
    assert.equal(reminded(requests[12]), LOOP);
    for (const it of requests[12].results) assert.match(it, /read_saved_output/);

    await run({ tools, messages: JSON.parse(JSON.stringify([GO, ...messages, GO])) }, options);
    assertAppendOnly(requests);
  });

  test('a long turn is cleared to fit its window', async (t) => {
    const { run, requests, events } = await served(t, readsOn(30));
    assert.equal((await run({}, { maxContextTokens: 32_000 })).text, ANSWER);
    assert.deepEqual(
      requests.flatMap(({ refusal }) => refusal ?? []),
      [],
    );
    assert.ok(events.some(({ type }) => type === 'cleared'));
    assert.ok(requests.every(({ body }) => JSON.stringify(body).length < 32_000 * 3));
  });

  test('a call that the cap cut never runs, and the model hears why', async (t) => {
    const { run, requests, events } = await served(
      t,
      ({ results }) => [CUT, read('a'), ANSWER][results.length],
    );
    const execute = mock.fn(() => 'ok');
    assert.equal((await run({ tools: { read: tool(execute) } })).text, ANSWER);
    assert.deepEqual(
      execute.mock.calls.map((it) => it.arguments[0]),
      [{ path: 'a' }],
    );
    assert.match(requests[1].results[0], /cut off/);
    assert.deepEqual(
      events.map(({ type, part }) => [type, part]),
      [['cut_off', 'call']],
    );
    assertAppendOnly(requests);
  });

  test('a model that is cut off again and again is stopped', async (t) => {
    const { run } = await served(t, ({ forbidsCalls }) => (forbidsCalls ? ANSWER : CUT));
    assert.equal((await stopOf((await run({})).result)).count, 12);
  });

  if (api !== 'chat') {
    test('the cap on the wire holds the thinking budget, and stays under the ceiling', async (t) => {
      const { run, requests } = await served(t, () => ANSWER, 'claude-sonnet-4-5');
      const budget = { type: 'enabled', budgetTokens: 10_000 };
      const providerOptions = { anthropic: { thinking: budget }, bedrock: { reasoningConfig: budget } };
      for (const maxOutputSize of [30_000, 16_000, 6000]) {
        await run(
          { providerOptions, maxOutputTokens: 9000 },
          { cap: { provider: 'anthropic', maxOutputSize } },
        );
      }
      assert.deepEqual(
        requests.map(({ cap }) => cap),
        [19_000, 16_000, 6000],
      );
    });
  }

  if (!sdk.streams) return;

  test('a reply that runs away is hung up on, and ends as one that hit its cap', async (t) => {
    const { run, requests, events } = await served(t, runsAway);
    const { text, steps } = await run({});
    await requests[0].closed;
    assert.deepEqual([text.length < 40_000, steps[0].finishReason], [true, 'length']);
    assert.deepEqual(events[0], { type: 'runaway_text', part: 'text', toolName: '', toolCallId: '' });
  });

  test("with runaway: 'all', so is a call, which never runs", async (t) => {
    const looped = { ...read(runsAway().text), rests: true };
    const { run, requests } = await served(t, ({ results }) => (results.length ? ANSWER : looped));
    assert.equal((await run({}, { runaway: 'all' })).text, ANSWER);
    assert.match(requests[1].results[0], /cut off/);
  });
}

test('the example finds its marker', () => {
  const example = fileURLToPath(new URL('../../../examples/ai-sdk.mjs', import.meta.url));
  assert.match(execFileSync(process.execPath, [example], { encoding: 'utf8' }), /^Found: .*disk full$/m);
});

// Histories that providers would refuse, and the pieces that the guard must leave where they are.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { ANSWER, runsAway, serveFor, textAt } from '../../servers/model-server.mjs';
import { onEachSdk, tool } from './support.mjs';

const GO = { role: 'user', content: 'go' };
const SMALL = { maxContextTokens: 16_000 };
const said = (...content) => ({ role: 'assistant', content });
const called = (toolCallId, more) => ({
  type: 'tool-call',
  toolCallId,
  toolName: 'read',
  input: { path: 'a' },
  ...more,
});
const got = (toolCallId, value, more) => ({
  role: 'tool',
  content: [{ type: 'tool-result', toolCallId, toolName: 'read', output: { type: 'text', value }, ...more }],
});
const steps = (count, step) => Array.from({ length: count }, (_, n) => step(n)).flat();
/** Their arguments are long, so that only folding makes room. */
const writes = steps(12, (n) => [
  said(called(`w${n}`, { input: { path: textAt(n) } })),
  got(`w${n}`, 'Written.'),
]);
const blocksOf = ({ messages }) => messages.flatMap(({ content }) => content);

await onEachSdk((sdk) => {
  /** The one request that `messages` lead to, and its events. */
  async function sent(t, client, messages, options, settings) {
    const [{ url, requests }, events] = [await serveFor(t, () => ANSWER), []];
    const all = { model: client(url), tools: { read: tool(() => '') }, messages, ...settings };
    await sdk.run(all, { ...options, onEvent: (event) => events.push(event.fault ?? event.type) });
    return { ...requests[0], events };
  }
  const { chat, anthropic } = sdk.clients;

  test('a call with no result gets one, beside those that came', async (t) => {
    const messages = [GO, said(called('a'), called('b')), got('a', 'Found.'), said(called('c')), GO];
    const { body, results, events } = await sent(t, anthropic, messages);
    assert.deepEqual(
      blocksOf(body).flatMap((it) => it.tool_use_id ?? []),
      ['a', 'b', 'c'],
    );
    assert.doesNotMatch(results.join(), /turnguard/);
    assert.deepEqual(events, ['missing_result', 'missing_result']);
  });

  test('under observe, that history fails as it does with no guard', async (t) => {
    await assert.rejects(sent(t, chat, [GO, said(called('a')), GO], { observe: true }), {
      name: 'AI_MissingToolResultsError',
    });
  });

  test('a result with no call keeps its text', async (t) => {
    const { body, results, events } = await sent(t, chat, [
      GO,
      said({ type: 'text', text: 'So far.' }),
      got('a', 'Port 8443.'),
      GO,
    ]);
    assert.deepEqual([results, events], [[], ['missing_call']]);
    assert.match(JSON.stringify(body), /Port 8443/);
  });

  test('actions that are written as text are a loop too', async (t) => {
    const messages = [
      GO,
      ...steps(3, () => [said({ type: 'text', text: 'Action: ls' }), { role: 'user', content: 'a.txt' }]),
    ];
    assert.match(JSON.stringify((await sent(t, chat, messages)).history.at(-1)), /a\.txt.*<system-reminder>/);
  });

  test('a result for hosted code is left as it is', async (t) => {
    const providerOptions = { anthropic: { caller: { type: 'code_execution_20260120', toolId: 'code' } } };
    const rows = textAt('a').repeat(9);
    const messages = [
      GO,
      ...steps(4, (n) => [said(called(`c${n}`, { providerOptions })), got(`c${n}`, rows)]),
    ];
    assert.deepEqual((await sent(t, anthropic, messages)).results, Array(4).fill(rows));
  });

  const summary = { type: 'text', text: 'Summary.', providerOptions: { anthropic: { type: 'compaction' } } };

  test("reading again after the server's compaction is no loop", async (t) => {
    const reads = (tag) => steps(2, (n) => [said(called(tag + n)), got(tag + n, 'same')]);
    const { results } = await sent(t, anthropic, [
      GO,
      ...reads('a'),
      said(summary, called('b')),
      got('b', 'same'),
    ]);
    assert.deepEqual(results, Array(3).fill('same'));
  });

  test("folding keeps the server's summary, and a call to its own tool whose result is yet to come", async (t) => {
    const search = {
      type: 'tool-call',
      toolCallId: 's',
      toolName: 'web_search',
      input: {},
      providerExecuted: true,
    };
    const messages = [
      GO,
      said(summary, called('a')),
      got('a', 'ok'),
      said(search, called('b')),
      got('b', 'ok'),
      ...writes,
    ];
    const { body, results } = await sent(t, anthropic, messages, SMALL);
    const types = blocksOf(body).map(({ type }) => type);
    assert.deepEqual(
      [types.includes('compaction'), types.includes('server_tool_use'), results.length < 14],
      [true, true, true],
    );
  });

  test('a citation does not outlive its source', async (t) => {
    const citations = [{ type: 'search_result_location', search_result_index: 0 }];
    const cites = said({ type: 'text', text: 'It is 18.', providerOptions: { anthropic: { citations } } });
    const messages = [GO, said(called('a')), got('a', textAt('a').repeat(2)), cites, GO, ...writes];
    const cited = async (options) =>
      blocksOf((await sent(t, anthropic, messages, options)).body).find((it) => it.text === 'It is 18.')
        .citations;
    assert.deepEqual([await cited({}), await cited(SMALL)], [citations, undefined]);
  });

  if (sdk.major > 6) return;

  describe('Responses', () => {
    const openai = (baseURL) => createOpenAI({ baseURL, apiKey: 'unused' });
    const responses = (url) => openai(url).responses('gpt-5');

    test("the result of OpenAI's own tool keeps its shape in a loop", async (t) => {
      const toolName = 'apply_patch';
      const input = (callId) => ({ callId, operation: { type: 'delete_file', path: 'a' } });
      const output = { type: 'json', value: { status: 'failed', output: textAt('a').repeat(9) } };
      const messages = [
        GO,
        ...steps(3, (n) => [
          said(called(`c${n}`, { toolName, input: input(`c${n}`) })),
          got(`c${n}`, '', { toolName, output }),
        ]),
      ];
      const { history } = await sent(
        t,
        responses,
        messages,
        {},
        { tools: { [toolName]: openai('').tools.applyPatch({}) } },
      );
      assert.equal(history.filter(({ type }) => type === 'apply_patch_call_output').length, 3);
    });

    for (const [openai, finishReason] of sdk.streams
      ? [
          [{}, 'stop'],
          [{ store: false }, 'length'],
        ]
      : []) {
      test(`with ${JSON.stringify(openai)}, a runaway ends for ${finishReason}`, async (t) => {
        const [{ url }, events] = [await serveFor(t, () => ({ ...runsAway(), rests: false })), []];
        const run = await sdk.run(
          { model: responses(url), providerOptions: { openai } },
          { onEvent: ({ type }) => events.push(type) },
        );
        assert.deepEqual(
          [run.text.length === runsAway().text.length, events[0]],
          [finishReason === 'stop', 'runaway_text'],
        );
      });
    }
  });
});

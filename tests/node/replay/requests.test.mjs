// What a replay makes of logged requests.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { ANSWER, read, serveFor, textAt } from '../../servers/model-server.mjs';
import { CLIENTS, runTurn } from '../wire/clients.mjs';
import { chatRequests, jsonLines, LOOP, outline, reportOn, times, turnguard } from './support.mjs';

const honest = { args: (n) => ({ path: `file-${n}` }), output: (n) => textAt(`file-${n}`) };
const providerIds = () => {
  const ids = times(30, () => `call_${randomUUID()}`);
  return (n) => ids[n];
};

describe('requests of one conversation count once', () => {
  test('in every format, whether all of them are logged or only the last', async (t) => {
    for (const client of Object.values(CLIENTS)) {
      const { url, requests } = await serveFor(t, ({ results }) =>
        results.length < 20 ? read('a') : ANSWER,
      );
      await runTurn(client({ url }), {});
      const bodies = requests.map(({ body }) => body);
      const [all, last] = [reportOn(t, bodies), reportOn(t, bodies.slice(-1))];
      assert.deepEqual(outline(all), [LOOP]);
      assert.deepEqual(all.total, last.total);
    }
  });

  test("with Anthropic's system prompt, though the first has no call to tell its format by", (t) => {
    const first = {
      model: 'claude-opus-5-5',
      system: 'Be brief.',
      messages: [{ role: 'user', content: 'Go.' }],
    };
    const step = [
      { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'read', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'Empty.' }] },
    ];
    assert.deepEqual(outline(reportOn(t, [first, { ...first, messages: [...first.messages, ...step] }])), [
      [2],
    ]);
  });

  test('in any order, and when they were retried', (t) => {
    const requests = chatRequests(20);
    const { total } = reportOn(t, requests);
    const shuffled = times(21, (n) => requests[(n * 8 + 5) % 21]);
    for (const log of [requests.toReversed(), shuffled, [...requests, ...requests]]) {
      assert.deepEqual(reportOn(t, log).total, total);
    }
  });

  test('among those of others, even with the same opening', (t) => {
    const runs = [{ id: providerIds() }, { id: providerIds() }, { task: 'Another task.' }];
    const logs = runs.map((run) => chatRequests(20, run));
    const interleaved = times(21, (n) => logs.map((log) => log[n])).flat();
    assert.deepEqual(outline(reportOn(t, interleaved)).sort(), [LOOP, LOOP, LOOP]);
  });

  test("though the agent moves its cache mark, and adds a note to each request's end", (t) => {
    const marked = chatRequests(20, { id: providerIds() }).map((body, n) => {
      const text = { type: 'text', text: body.messages.at(-1).content, cache_control: { type: 'ephemeral' } };
      const note = n > 0 ? [{ role: 'system', content: `${n} steps so far.` }] : [];
      return {
        ...body,
        messages: [...body.messages.with(-1, { ...body.messages.at(-1), content: [text] }), ...note],
      };
    });
    assert.deepEqual(outline(reportOn(t, marked)), [LOOP]);
  });

  test('though the system prompt has a clock', (t) => {
    const timed = chatRequests(20).map((body, n) => ({
      ...body,
      messages: [{ role: 'system', content: `It is 10:${10 + n}.` }, ...body.messages],
    }));
    assert.deepEqual(outline(reportOn(t, timed)), [LOOP]);
  });

  test('though the agent drops its oldest steps', (t) => {
    const requests = chatRequests(20, { ...honest, id: providerIds() });
    const cut = requests.map(({ messages: [task, ...rest], ...body }) => ({
      ...body,
      messages: [task, ...rest.slice(-6)],
    }));
    assert.deepEqual(outline(reportOn(t, cut)), [[21]]);
  });
});

test('a stop saves the rest of its turn, and the next turn is paid for', (t) => {
  const body = chatRequests(20).at(-1);
  const nextTurn = [
    { role: 'assistant', content: 'It is empty.' },
    { role: 'user', content: 'Then write it.' },
    { role: 'assistant', content: 'Written.' },
  ];
  const [stopped, goesOn] = [[], nextTurn].map((more) =>
    reportOn(t, [{ ...body, messages: [...body.messages, ...more] }]),
  );
  assert.deepEqual(outline(goesOn), [[22, [13, 8]]]);
  assert.equal(goesOn.conversations[0].stops[0].toolName, 'read');
  assert.ok(goesOn.total.guarded.bill > stopped.total.guarded.bill);
  assert.ok(goesOn.total.requestsReminded > 0);
});

test('the bill prices what the last request held at 0.1, and the rest at 1.25', (t) => {
  const requests = chatRequests(2, honest);
  const [a, b, c] = requests.map((body) => reportOn(t, [body]).total.unguarded.peakTokens);
  const { unguarded, guarded } = reportOn(t, requests).total;
  assert.ok(Math.abs(unguarded.bill - (1.25 * c + 0.1 * (a + b))) <= 3, JSON.stringify([a, b, c, unguarded]));
  assert.deepEqual(guarded, unguarded, 'a run that the guard leaves alone costs the same');
});

test('--window clears an honest run to fit, and --paging also shortens a long result', (t) => {
  const long = chatRequests(30, honest).slice(-1);
  const { loops, unguarded, guarded } = reportOn(t, long, '--window', '20k').total;
  assert.ok(unguarded.requestsOverWindow > 10 && unguarded.peakTokens > 50_000);
  assert.deepEqual([loops, guarded.requestsOverWindow], [0, 0]);

  const huge = chatRequests(1, { output: () => 'a line of the log\n'.repeat(9000) });
  const [plain, paging] = [reportOn(t, huge).total, reportOn(t, huge, '--paging').total];
  assert.deepEqual([plain.guarded, paging.unguarded], [plain.unguarded, plain.unguarded]);
  assert.ok(paging.guarded.peakTokens < plain.guarded.peakTokens / 5);
});

test('each request that holds a call with no result is mended', (t) => {
  const body = chatRequests(5, honest).at(-1);
  const messages = body.messages.with(6, { role: 'user', content: 'Never mind that one.' });
  assert.equal(reportOn(t, [{ ...body, messages }]).total.requestsMended, 3);
});

describe("LiteLLM's logs", () => {
  const payload = (call_type, { model, messages, ...model_parameters }) => ({
    call_type,
    model,
    messages,
    model_parameters,
  });

  test('payloads in batches, beside calls of other kinds', (t) => {
    const payloads = chatRequests(20).map((body) => payload('acompletion', body));
    const embedding = payload('aembedding', { model: 'e', messages: [{ role: 'user', content: 'a text' }] });
    assert.deepEqual(outline(reportOn(t, [payloads.slice(9), [embedding], payloads.slice(0, 9)])), [LOOP]);
  });

  test('a payload of the Responses API, whose items are logged as messages', (t) => {
    const step = (n) => [
      { type: 'function_call', call_id: `c${n}`, name: 'read', arguments: '{}' },
      { type: 'function_call_output', call_id: `c${n}`, output: 'The file is empty.' },
    ];
    const messages = [{ role: 'user', content: 'Go.' }, ...times(20, step).flat()];
    const tools = [{ type: 'function', name: 'read' }];
    assert.deepEqual(outline(reportOn(t, [payload('aresponses', { model: 'gpt-5', messages, tools })])), [
      LOOP,
    ]);
  });

  test('spend logs, whose request is an object or JSON text', (t) => {
    const row = (body, n) => ({
      call_type: 'acompletion',
      messages: {},
      proxy_server_request: n % 2 ? body : JSON.stringify(body),
    });
    assert.deepEqual(outline(reportOn(t, chatRequests(20).map(row))), [LOOP]);
  });

  test('a log without messages says which settings drop them', (t) => {
    const redacted = payload('acompletion', { messages: [{ role: 'user', content: 'redacted-by-litellm' }] });
    const log = jsonLines([
      redacted,
      { call_type: 'acompletion', messages: '{}', proxy_server_request: '{}' },
    ]);
    const { status, stderr } = turnguard(t, ['replay', 'log'], { log });
    assert.equal(status, 1);
    assert.match(stderr, /log:1: .*turn_off_message_logging.*\nlog:2: .*store_prompts_in_spend_logs/);
  });
});

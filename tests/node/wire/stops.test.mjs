// A stop ends the turn, whatever the server or the caller does.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { STOPPED_TEXT } from 'turnguard';
import { guardFetch } from 'turnguard/fetch';
import { ANSWER, assertAppendOnly, read, serveFor } from '../../servers/model-server.mjs';
import { CLIENTS, runTurn } from './clients.mjs';
import { eventsIn, sse, streamOf, stub } from './stub.mjs';

const FINISHED = { chat: 'stop', responses: 'completed', anthropic: 'end_turn', gemini: 'STOP' };
const MARKUP = '<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>';

const LAST_REPLIES = {
  'a call': [read('a'), STOPPED_TEXT],
  'a call and a text': [{ ...read('a'), text: ANSWER }, ANSWER],
  'a call that the cap cut': [{ call: { name: 'read', args: '{"pa' }, hitCap: true }, STOPPED_TEXT],
  "a call's markup": [MARKUP, STOPPED_TEXT],
};

for (const [name, makeClient] of Object.entries(CLIENTS)) {
  for (const stream of [false, true]) {
    describe(`${name}${stream ? ', streamed' : ''}`, () => {
      for (const [kind, [last, text]] of Object.entries(LAST_REPLIES)) {
        test(`a last step that gives ${kind} ends the turn, and the next turn is accepted`, async (t) => {
          const { url, requests } = await serveFor(t, (it) => (it.forbidsCalls ? last : read('a')));
          const client = makeClient({ url, stream, cap: 8000, fetch: guardFetch({ maxSteps: 2 }) });
          const history = [];
          for (const turn of [1, 2]) {
            const reply = await runTurn(client, { history });
            assert.deepEqual([reply.text, reply.call, reply.finish], [text, undefined, FINISHED[name]]);
            assert.equal(requests.length, 3 * turn);
          }
          assertAppendOnly(requests);
        });
      }

      test('a caller who goes on under a forced choice gets a 400, and nothing is sent', async (t) => {
        const { url, requests } = await serveFor(t, () => read('a'));
        const client = makeClient({ url, stream, forcesCall: true, fetch: guardFetch() });
        await assert.rejects(runTurn(client), { status: 400, message: /turnguard has stopped this turn/ });
        assert.equal(requests.length, 13);
      });
    });
  }
}

const LAST_STEP = {
  anthropic: {
    messages: [
      { role: 'user', content: 'Go.' },
      { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'read', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'empty' }] },
    ],
    tools: [{ name: 'read' }],
  },
  responses: {
    input: [
      { role: 'user', content: 'Go.' },
      { type: 'function_call', call_id: 'a', name: 'read', arguments: '{}' },
      { type: 'function_call_output', call_id: 'a', output: 'empty' },
    ],
    tools: [{ type: 'function', name: 'read' }],
  },
};

test("with Claude's call go the thinking that is bound to it and a server's tool that waits for it", async () => {
  const thinking = { type: 'thinking', thinking: 'Hm.', signature: 's' };
  const content = [
    thinking,
    { type: 'server_tool_use', id: 'done' },
    { type: 'web_search_tool_result', tool_use_id: 'done' },
    { type: 'text', text: ANSWER },
    { type: 'tool_use', id: 'b', name: 'read', input: {} },
    thinking,
    { type: 'server_tool_use', id: 'waiting' },
  ];
  const { post } = stub(() => Response.json({ content, stop_reason: 'tool_use' }), { maxSteps: 1 });
  assert.deepEqual(JSON.parse(await post('anthropic', LAST_STEP.anthropic)).content, content.slice(0, 4));
});

test("a server's own tool is no answer", async () => {
  const content = [
    { type: 'server_tool_use', id: 'waiting' },
    { type: 'tool_use', id: 'b', name: 'read', input: {} },
  ];
  const { post } = stub(() => Response.json({ content, stop_reason: 'tool_use' }), { maxSteps: 1 });
  const reply = JSON.parse(await post('anthropic', LAST_STEP.anthropic));
  assert.deepEqual(reply.content, [{ type: 'text', text: STOPPED_TEXT }]);
});

test('with a Responses call goes the reasoning that led to it', async () => {
  const reasoning = (id) => ({ type: 'reasoning', id, summary: [] });
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: ANSWER }] };
  const output = [
    reasoning('r1'),
    message,
    reasoning('r2'),
    { type: 'shell_call', call_id: 'b', action: {} },
  ];
  const { post } = stub(() => Response.json({ status: 'completed', output }), { maxSteps: 1 });
  assert.deepEqual(JSON.parse(await post('responses', LAST_STEP.responses)).output, output.slice(0, 2));
});

test('a last step that answers passes byte for byte', async () => {
  const output = [{ type: 'message', content: [{ type: 'output_text', text: ANSWER }] }];
  const text = `: hi\r\n\r\n${sse({ type: 'response.completed', response: { output } })}`;
  const { post } = stub(() => streamOf([text]), { maxSteps: 1 });
  assert.equal(await post('responses', { ...LAST_STEP.responses, stream: true }), text);
});

test('a stream that was rewritten is numbered without gaps', async () => {
  const item = { type: 'function_call', call_id: 'b', name: 'read', arguments: '{}' };
  const events = [
    { type: 'response.created', response: { id: 'r', output: [] } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id: 'r', output: [item] } },
  ];
  const { post } = stub(() => streamOf(events.map(sse)), { maxSteps: 1 });
  const sent = eventsIn(await post('responses', { ...LAST_STEP.responses, stream: true }));
  assert.deepEqual(
    sent.map((it) => it.sequence_number),
    [0, 1, 2, 3, 4, 5, 6, 7],
  );
});

// What the guard makes of a reply: one that is bad, hides an error, or runs away.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ANSWER, textAt } from '../../servers/model-server.mjs';
import { chatRequest, completion, delta, eventsIn, sse, streamOf, stub } from './stub.mjs';

const DONE = 'data: [DONE]\n\n';
const SENTENCE = 'Let me check the log once more. ';
const LONG = chatRequest(20, textAt, { stream: true });
const OVERFLOW = { code: 'context_length_exceeded', message: 'Your input exceeds the context window.' };
const overflows = (body) => JSON.stringify(body).length > 120_000;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const ASKS = {
  chat: { messages: [] },
  responses: { input: 'Go.' },
  anthropic: { messages: [], max_tokens: 1000 },
  gemini: { contents: [] },
};

const CONTRADICTIONS = {
  chat: [{ choices: [{ message: {}, finish_reason: 'tool_calls' }] }, 'missing_call'],
  responses: [{ output: [{ type: 'function_call', call_id: 'c', arguments: '{"a":' }] }, 'unfinished_call'],
  anthropic: [{ content: [], stop_reason: 'tool_use' }, 'missing_call'],
  gemini: [{ candidates: [{ finishReason: 'MALFORMED_FUNCTION_CALL' }] }, 'malformed_call'],
};
for (const [format, [reply, reason]] of Object.entries(CONTRADICTIONS)) {
  test(`${format}: a reply that contradicts itself is asked for once more`, async () => {
    const { post, sent, events } = stub((_, n) => Response.json({ ...reply, id: n }));
    assert.equal(JSON.parse(await post(format, ASKS[format])).id, 1);
    assert.deepEqual([sent.length, events[0].type, events[0].reason], [2, 'bad_reply', reason]);
  });
}

const SOUND = {
  'an image': [
    'chat',
    { choices: [{ message: { images: [{ type: 'image_url' }] }, finish_reason: 'stop' }] },
  ],
  'text in parts': ['chat', { choices: [{ message: { content: [{ type: 'text', text: 'Hi.' }] } }] }],
  'an error field that is empty': ['chat', { error: '', choices: [{ message: { content: 'Hi.' } }] }],
  'a call in the old spelling': [
    'chat',
    {
      choices: [
        { message: { function_call: { name: 'f', arguments: '{}' } }, finish_reason: 'function_call' },
      ],
    },
  ],
  'a response that is queued': ['responses', { status: 'queued', output: [] }],
  'a request for approval': ['responses', { output: [{ type: 'mcp_approval_request' }] }],
  'a cache that was warmed': ['anthropic', { content: [], stop_reason: 'max_tokens' }, { max_tokens: 0 }],
  'a turn that is paused': [
    'anthropic',
    { content: [{ type: 'server_tool_use' }], stop_reason: 'pause_turn' },
  ],
  'a picture': [
    'gemini',
    { candidates: [{ content: { parts: [{ inlineData: {} }] }, finishReason: 'STOP' }] },
  ],
  'a body of no known shape': ['gemini', { task: 7 }],
};
for (const [name, [format, reply, more]] of Object.entries(SOUND)) {
  test(`${name} is no bad reply`, async () => {
    const [{ post, sent, events }, body] = [stub(() => Response.json(reply)), { ...ASKS[format], ...more }];
    assert.deepEqual([JSON.parse(await post(format, body)), sent, events], [reply, [body], []]);
  });
}

test('a stream that ends inside a call has begun, so it only gives an event', async () => {
  const text = delta({ tool_calls: [{ index: 0, id: 'c', function: { name: 'f', arguments: '{"a":' } }] });
  const { post, sent, events } = stub(() => streamOf([text]));
  assert.equal(await post('chat', { ...ASKS.chat, stream: true }), text);
  assert.deepEqual([sent.length, events.map(({ reason }) => reason)], [1, ['unfinished_call']]);
});

test('an overflow in a whole reply of status 200 is cleared for', async () => {
  const { post } = stub((body) =>
    overflows(body) ? Response.json({ error: OVERFLOW }) : completion(ANSWER),
  );
  assert.match(await post('chat', { ...LONG, stream: false }), /disk is full/);
});

for (const [name, first] of Object.entries({
  'an error': sse({ error: OVERFLOW }),
  'a finish reason': delta({}, 'model_context_window_exceeded'),
})) {
  test(`a stream that opens with an overflow as ${name} is replaced`, async () => {
    const [waiting, answer] = [': waiting\n\n', delta({ content: ANSWER }, 'stop')];
    const { post, types } = stub((body) =>
      streamOf(overflows(body) ? [waiting, first, DONE] : [answer, DONE]),
    );
    assert.equal(await post('chat', LONG), waiting + answer + DONE);
    assert.ok(types().includes('cleared'));
  });
}

test("if the second try is refused too, the caller gets the stream's own error", async () => {
  const first = sse({ error: OVERFLOW });
  const { post, sent } = stub((_, n) => (n ? Response.json({}, { status: 401 }) : streamOf([first])));
  assert.deepEqual([await post('chat', LONG), sent.length], [first, 2]);
});

test('an overflow after the first event serves the next request, though the client leaves at once', async () => {
  const chunks = [delta({ role: 'assistant' }), sse({ error: OVERFLOW }), DONE];
  const { open, post, sent } = stub(() => streamOf(chunks));
  for await (const chunk of (await open('chat', LONG)).body) if (Buffer.from(chunk).includes('error')) break;
  await post('chat', LONG);
  assert.deepEqual(sent.map(overflows), [true, false]);
});

test("a server's count of the prompt shows that it dropped the start", async () => {
  const { post, events } = stub(() => completion('How can I help?', 'stop', { prompt_tokens: 4096 }));
  await post('chat', chatRequest(20, textAt));
  assert.deepEqual(
    events.map(({ type, tokensAfter }) => [type, tokensAfter]),
    [['prompt_dropped', 4096]],
  );
});

test("tokens that were read from Anthropic's cache count as read", async () => {
  const messages = [{ role: 'user', content: times(20, textAt).join('\n') }];
  const counted = async (usage) => {
    const { post, types } = stub(() => Response.json({ content: [{ type: 'text', text: ANSWER }], usage }));
    await post('anthropic', { model: 'kimi-k2', messages });
    return types();
  };
  assert.deepEqual(await counted({ input_tokens: 900 }), ['prompt_dropped']);
  assert.deepEqual(await counted({ input_tokens: 900, cache_read_input_tokens: 50_000 }), []);
});

const callAt = (index, args) => ({
  tool_calls: [{ index, id: `c${index}`, function: { name: 'f', arguments: args } }],
});
const RUNAWAYS = {
  'white space between arguments': [
    delta(callAt(0, '{"a":1,')),
    ...times(5000, (n) =>
      delta({ tool_calls: [{ index: 0, function: { arguments: ' \n\t'.slice(n % 3).repeat(8) } }] }),
    ),
  ],
  'the same calls over and over': times(5000, (n) => delta(callAt(n, `{"path":"${n % 3}"}`))),
  'text whose lines end in a lone CR': times(5000, () => delta({ content: SENTENCE }).replaceAll('\n', '\r')),
};
for (const [name, chunks] of Object.entries(RUNAWAYS)) {
  test(`a stream of ${name} is hung up on`, async () => {
    const { post, types } = stub(() => streamOf(chunks));
    const text = await post('chat', { ...ASKS.chat, stream: true });
    assert.ok(text.length < chunks.join('').length / 2 && text.endsWith(DONE));
    assert.deepEqual(
      [eventsIn(text).at(-1).choices[0].finish_reason, types()[0]],
      ['length', 'runaway_text'],
    );
  });
}

test('a stream of several replies is not hung up on for one of them', async () => {
  const text = delta({ content: SENTENCE }).repeat(2000);
  const { post, types } = stub(() => streamOf([text]));
  assert.deepEqual([await post('chat', { messages: [], n: 2 }), types()], [text, ['runaway_text']]);
});

test('thinking that runs away is ended, and is left out of the next request', async () => {
  const start = sse({
    type: 'content_block_start',
    index: 0,
    content_block: { type: 'thinking', thinking: '' },
  });
  const more = sse({
    type: 'content_block_delta',
    index: 0,
    delta: { type: 'thinking_delta', thinking: SENTENCE },
  });
  const { post, sent } = stub(() => streamOf([start + more.repeat(2000)]));
  const ended = await post('anthropic', { messages: [], stream: true });
  const [, signature] = ended.match(/"signature":"(.*?)".*"stop_reason":"max_tokens"/s);
  const said = { role: 'user', content: 'Go on.' };
  const thought = { role: 'assistant', content: [{ type: 'thinking', thinking: SENTENCE, signature }] };
  await post('anthropic', { messages: [said, thought, said] });
  assert.deepEqual(sent[1].messages, [said, said]);
});

test('every event names the model, and one conversation keeps its id', async () => {
  const { post, events } = stub(() => completion(''));
  const other = chatRequest(1, String);
  other.messages[0].content = 'Another task.';
  for (const body of [chatRequest(1, String), chatRequest(2, String), other]) await post('chat', body);
  const [first, second, third] = events.map(({ conversationId }) => conversationId);
  assert.deepEqual(
    events.map(({ model }) => model),
    ['m', 'm', 'm'],
  );
  assert.ok(first && first === second && first !== third);
});

test('a guessed limit is not held against another user whose calls are the same', async () => {
  const refusal = () => Response.json({ error: { message: 'Context length exceeded.' } }, { status: 400 });
  const guard = stub((_, index) => (index === 0 ? refusal() : completion('Done.')));
  const [first, second] = ['ann', 'bob'].map((name) => chatRequest(20, (n) => `${name} ${n} `.repeat(400)));
  await guard.post('chat', first);
  await guard.post('chat', second);
  assert.notDeepEqual(guard.sent[1], first);
  assert.deepEqual(guard.sent[2], second);
});

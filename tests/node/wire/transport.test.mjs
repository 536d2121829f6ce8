// What a client expects of any `fetch`, which the guard must leave as it is.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import OpenAI from 'openai';
import { prepareRequest } from 'turnguard';
import { guardFetch } from 'turnguard/fetch';
import { textAt } from '../../servers/model-server.mjs';
import { chatRequest, completion, stub } from './stub.mjs';

const ROUTE = '/v1/chat/completions';
const JSON_TYPE = { 'content-type': 'application/json' };
const STEP = `{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ls", "arguments": "{}"}}]},
  {"role": "tool", "tool_call_id": "1", "content": "a.txt"}`;
const historyOf = (steps) =>
  `{"seed": 12345678901234567890123, "messages": [${Array(steps).fill(STEP)}], "top_p": 1.0}`;
const [HONEST, LOOPING] = [historyOf(1), historyOf(3)];
const EVENT = 'data: {"choices":[{"index":0,"delta":{"content":"The"}}]}\n\n';

const answers = (status, body, headers) => (response) =>
  response.writeHead(status, { ...JSON_TYPE, ...headers }).end(body);
const beginsStream = (response) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(EVENT);

async function setUp(t, respond = answers(200, '{}')) {
  const [requests, events] = [[], []];
  const server = http.createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: await buffer(request), closed: once(response, 'close') });
    respond(response, requests);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const fetch = guardFetch({ onEvent: (event) => events.push(event) });
  const post = (body, init, route = ROUTE) => fetch(url + route, { method: 'POST', body, ...init });
  return { url, fetch, post, requests, events };
}

const UNTOUCHED = {
  'a request that needs no change': [HONEST],
  'another route': [LOOPING, {}, '/v1/embeddings'],
  'a count of tokens': [LOOPING, {}, '/v1/messages/count_tokens'],
  'another method': [LOOPING, { method: 'PUT' }],
  'a signed request': [LOOPING, { headers: { authorization: 'AWS4-HMAC-SHA256 Credential=k' } }],
  'a compressed request': [gzipSync(LOOPING), { headers: { 'content-encoding': 'gzip' } }],
  'broken JSON': [LOOPING.slice(0, -1)],
  'bytes that are not text': [Buffer.from([0x7b, 0xff, 0xfe])],
};
for (const [name, [body, ...rest]] of Object.entries(UNTOUCHED)) {
  test(`${name} passes byte for byte`, async (t) => {
    const { post, requests } = await setUp(t);
    assert.equal(await (await post(body, ...rest)).text(), '{}');
    assert.deepEqual(
      requests.map((it) => it.body),
      [Buffer.from(body)],
    );
  });
}

test('an upload passes unread', async (t) => {
  const { post, requests } = await setUp(t);
  await post(new Blob([LOOPING]).stream(), { duplex: 'half' });
  assert.equal(`${requests[0].body}`, LOOPING);
});

test('a body that cannot be read gives an event, which quotes none of it', async (t) => {
  const { post, events } = await setUp(t);
  await post('{"api_key": "sk-secret", "messages": [', { headers: { authorization: 'Bearer sk-secret' } });
  assert.deepEqual(
    events.map(({ type }) => type),
    ['passed_through'],
  );
  assert.doesNotMatch(JSON.stringify(events), /secret/);
});

test('a changed body keeps its headers, its key order and its numbers, however it was given', async (t) => {
  const { url, fetch, post, requests } = await setUp(t);
  const headers = { 'x-team': 'a', 'content-length': `${LOOPING.length}` };
  await post(LOOPING, { headers });
  await post(new TextEncoder().encode(LOOPING), { headers: new Headers(headers) });
  await fetch(new Request(url + ROUTE, { method: 'POST', body: LOOPING, headers }));
  assert.equal(requests.length, 3);
  for (const { headers, body } of requests) {
    assert.equal(headers['x-team'], 'a');
    assert.match(
      `${body}`,
      /^\{"seed": ?12345678901234567890123, ?"messages".*system-reminder.*"top_p": ?1\.0\}$/s,
    );
  }
});

test('the inner fetch gets the settings that it was given, such as a proxy', async () => {
  const [dispatcher, seen] = [Symbol('proxy'), []];
  const fetch = guardFetch({ fetch: async (_, init) => Response.json(seen.push(init.dispatcher)) });
  await fetch(`http://127.0.0.1${ROUTE}`, { method: 'POST', body: LOOPING, dispatcher });
  assert.deepEqual(seen, [dispatcher]);
});

test('a compressed reply is read, with its headers and its address', async (t) => {
  const headers = { 'content-encoding': 'gzip', 'x-request-id': 'r1' };
  const { url, post } = await setUp(t, answers(200, gzipSync('{"id":"a"}'), headers));
  const response = await post(HONEST);
  assert.deepEqual(
    [await response.json(), response.headers.get('x-request-id'), response.url],
    [{ id: 'a' }, 'r1', url + ROUTE],
  );
});

for (const [name, end] of Object.entries({
  'an abort': (abort) => abort.abort(),
  'a cancel': (_, reader) => reader.cancel(),
})) {
  test(`a stream is not buffered, and ${name} hangs up`, async (t) => {
    const [{ post, requests }, abort] = [await setUp(t, beginsStream), new AbortController()];
    const reader = (await post(HONEST, { signal: abort.signal })).body.getReader();
    assert.equal(`${Buffer.from((await reader.read()).value)}`, EVENT);
    await end(abort, reader);
    await requests[0].closed;
    if (abort.signal.aborted) await assert.rejects(reader.read(), { name: 'AbortError' });
  });
}

test("the SDK's own retries, errors and timeout work as without it", async (t) => {
  const limited = answers(429, '{"error":{"message":"Slow down."}}', { 'retry-after-ms': '1' });
  const { url, fetch, requests } = await setUp(t, (it, { length }) => length <= 3 && limited(it));
  const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'k', fetch }).chat;
  const body = JSON.parse(LOOPING);
  await assert.rejects(
    completions.create(body),
    (it) => it instanceof OpenAI.RateLimitError && /Slow/.test(it),
  );
  assert.equal(requests.length, 3);
  await assert.rejects(
    completions.create(body, { timeout: 50, maxRetries: 0 }),
    OpenAI.APIConnectionTimeoutError,
  );
});

test('a server that refuses every cap gets a bounded number of tries, and its error comes through', async (t) => {
  const { post, requests } = await setUp(t, (response, all) => {
    const most = JSON.parse(all.at(-1).body).max_tokens - 1000;
    const message = `max_tokens is too large. This model supports at most ${most} completion tokens.`;
    answers(400, JSON.stringify({ error: { message } }))(response);
  });
  const response = await post('{"model":"m","messages":[],"max_tokens":60000}');
  assert.ok(requests.length > 1 && requests.length <= 8);
  assert.match((await response.json()).error.message, /too large/);
});

test('a cut reply stands if the try for a longer one fails', async (t) => {
  const cut = '{"choices":[{"message":{"content":"The"},"finish_reason":"length"}]}';
  const { post, requests } = await setUp(t, (it, { length }) =>
    length > 1 ? it.destroy() : answers(200, cut)(it),
  );
  assert.deepEqual([await (await post(HONEST)).text(), requests.length], [cut, 2]);
});

test('a lesson is kept by endpoint and model', async (t) => {
  const refusal =
    '{"error":{"message":"max_tokens is too large. This model supports at most 8192 completion tokens."}}';
  const { post, requests } = await setUp(t, (it, { length }) =>
    answers(length > 1 ? 200 : 400, length > 1 ? '{}' : refusal)(it),
  );
  for (const [model, route] of [['a'], ['a'], ['b'], ['a', `/other${ROUTE}`]]) {
    await (await post(JSON.stringify({ model, messages: [], max_tokens: 60_000 }), {}, route)).text();
  }
  assert.deepEqual(
    requests.map(({ body }) => JSON.parse(body).max_tokens),
    [60_000, 8192, 8192, 60_000, 60_000],
  );
});

test("Claude is guarded behind Vertex's and Bedrock's routes, and their other models are not", async (t) => {
  const { post, requests } = await setUp(t);
  const step = [
    { role: 'assistant', content: [{ type: 'tool_use', id: '1', name: 'ls', input: {} }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: '1', content: 'a.txt' }] },
  ];
  const profile = encodeURIComponent('arn:aws:bedrock:us-east-1:1:application-inference-profile/a1');
  for (const [route, anthropic_version] of [
    ['/anthropic/models/claude:rawPredict'],
    ['/model/anthropic.claude/invoke'],
    [`/model/${profile}/invoke`, 'bedrock-2023-05-31'],
    ['/model/nova/invoke'],
  ])
    await post(JSON.stringify({ anthropic_version, messages: [...step, ...step, ...step] }), {}, route);
  assert.deepEqual(
    requests.map(({ body }) => body.includes('system-reminder')),
    [true, true, true, false],
  );
});

test('a body over 256 MiB passes as it is, with an event', async () => {
  const [body, sent, events] = [Buffer.alloc(2 ** 28 + 1), [], []];
  const inner = async (_, init) => Response.json(sent.push(init.body));
  const fetch = guardFetch({ fetch: inner, onEvent: ({ reason }) => events.push(reason) });
  await fetch(`http://127.0.0.1${ROUTE}`, { method: 'POST', body });
  assert.deepEqual([sent.map((it) => it === body), events], [[true], ['the request is over 256 MiB']]);
});

test("a server that refuses the last step's tool choice gets the request without it", async (t) => {
  const refuses = answers(400, '{"error":{"message":"tool_choice is not supported"}}');
  const { post, requests } = await setUp(t, (it, { length }) =>
    (length > 1 ? answers(200, '{}') : refuses)(it),
  );
  const response = await post(JSON.stringify({ ...JSON.parse(historyOf(12)), tools: [{}] }));
  assert.deepEqual(
    [response.status, ...requests.map(({ body }) => JSON.parse(body).tool_choice)],
    [200, 'none', undefined],
  );
});

const UNGUARDED = {
  "Gemini's Interactions API": ['/v1beta/interactions', { model: 'm', input: [] }, /Interactions/],
  "Bedrock's Converse": ['/model/m/converse', { messages: [] }, /Converse/],
  "another vendor's model on Bedrock": ['/model/m/invoke', { messages: [] }, /only Claude/],
  'a shape that the route does not take': ['chat', { model: 'm', prompt: 'Go.' }, /messages/],
  'a signed request': ['chat', { model: 'm', messages: [] }, /signed/, { headers: { signature: 's' } }],
};
for (const [name, [route, body, reason, init]] of Object.entries(UNGUARDED)) {
  test(`${name} gives one event that says why it is not guarded`, async () => {
    const { post, sent, events } = stub(() => Response.json({}));
    await post(route, body, init);
    assert.deepEqual(
      [sent, events.map(({ type, model }) => [type, model])],
      [[body], [['passed_through', 'm']]],
    );
    assert.match(events[0].reason, reason);
  });
}

test("a request that only shares a route's name with a model's gives no event", async () => {
  const { post, events } = stub(() => Response.json({}));
  for (const route of ['/v1/threads/t/messages', '/chain/invoke', '/bot/interactions'])
    await post(route, { content: 'Hello.' });
  assert.deepEqual(events, []);
});

test('an error whose body stalls is handed over, and can still be read whole', async (t) => {
  let finish;
  const { post } = await setUp(t, (response) => {
    response.writeHead(503).write('Too ');
    finish = () => response.end('busy.');
  });
  const response = await post(HONEST);
  finish();
  assert.deepEqual([response.status, await response.text()], [503, 'Too busy.']);
});

test('a refusal with no body is understood by its status', async () => {
  const isLarge = (body) => JSON.stringify(body).length > 120_000;
  const { open } = stub((body) => (isLarge(body) ? new Response(null, { status: 413 }) : completion('Hi.')));
  assert.equal((await open('chat', chatRequest(20, textAt))).status, 200);
});

test("a reply that has come outlasts the caller's deadline for a longer one", async (t) => {
  const [cut, deadline] = [
    '{"choices":[{"message":{"content":"The"},"finish_reason":"length"}]}',
    new AbortController(),
  ];
  const { post } = await setUp(t, (it, { length }) =>
    length > 1 ? deadline.abort() : answers(200, cut)(it),
  );
  assert.equal(await (await post(HONEST, { signal: deadline.signal })).text(), cut);
});

test("an idempotency key goes only with the caller's own body, and its stand-in with one other", async () => {
  const refusal = {
    error: { message: 'max_tokens is too large. This model supports at most 8192 completion tokens.' },
  };
  const keys = [];
  for (const key of ['mine', 'mine', 'other']) {
    const { post } = stub((_, index, { headers }) => {
      keys.push(new Headers(headers).get('idempotency-key'));
      return index ? completion('Hi.') : Response.json(refusal, { status: 400 });
    });
    await post('chat', { messages: [], max_tokens: 60_000 }, { headers: { 'Idempotency-Key': key } });
  }
  assert.deepEqual(keys, ['mine', keys[1], 'mine', keys[1], 'other', keys[5]]);
  assert.equal(new Set(keys).size, 4);
});

test('a long body is read in slices, and no character is split between two', async () => {
  for (const start of ['', ' ']) {
    const body = chatRequest(3, () => 'a.txt', { max_tokens: 1, user: start + '🙂'.repeat(3e6) });
    const { post, sent } = stub(() => Response.json({}), { maxSteps: 3 });
    await post('chat', body);
    assert.ok(sent[0].tool_choice === 'none' && sent[0].user === body.user);
  }
});

test('prepareRequest stores a result once for each store', async () => {
  const uploads = [0, 0];
  const stores = uploads.map((_, at) => (name) => `s3://outputs-${++uploads[at]}/${name}`);
  for (const store of [...stores, ...stores, ...stores])
    await prepareRequest(chatRequest(2, textAt), { store, maxChars: 2000 });
  assert.deepEqual(uploads, [2, 2]);
});

test('wrong options are refused when the guard is made', () => {
  assert.throws(() => guardFetch({ maxContextToken: 1 }), { code: 'unknown_option' });
  assert.throws(() => guardFetch({ format: 'bedrock' }), { code: 'invalid_option' });
  assert.throws(() => guardFetch({ fetch: 'undici' }), { code: 'invalid_option' });
});

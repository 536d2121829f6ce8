// The wire guard under the providers' real SDKs.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { ChatOpenAI } from '@langchain/openai';
import { ToolLoopAgent } from 'ai';
import { createAgent, tool } from 'langchain';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { guardFetch } from 'turnguard/fetch';
import { z } from 'zod';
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
import { CLIENTS, runTurn } from './clients.mjs';

const LADDER = '..RRRRRRRRRR';
const TOO_LARGE = 'max_tokens is too large: 65536. This model supports at most 16384 completion tokens.';
const tokensOf = ({ history }) => Math.ceil(JSON.stringify(history).length / 4);
const readsOnce = ({ results }) => (results.length > 0 ? ANSWER : read('build.log'));

const refusesPast = (window, model) => (request) =>
  tokensOf(request) > window
    ? { refusal: `prompt is too long: ${tokensOf(request)} tokens > ${window} maximum` }
    : model(request);

async function setUp(t, name, model, { stream, cap, ...options } = {}) {
  const [{ url, requests }, events] = [await serveFor(t, model), []];
  const fetch = guardFetch({ outputDir: tempDir(t), onEvent: (it) => events.push(it), ...options });
  const eventsOf = (type) => events.filter((it) => it.type === type);
  return { client: CLIENTS[name]({ url, fetch, stream, cap }), url, requests, eventsOf };
}

for (const name of Object.keys(CLIENTS)) {
  for (const stream of [false, true]) {
    describe(`${name}${stream ? ', streamed' : ''}`, () => {
      test('a loop is reminded and answered, twice, and each request only appends', async (t) => {
        const { client, requests, eventsOf } = await setUp(t, name, neverListens, { stream });
        const history = [];
        for (const turn of [1, 2]) {
          assert.equal((await runTurn(client, { history })).text, ANSWER);
          assert.equal(reminded(requests.at(-1)), LADDER.repeat(turn));
          assert.equal(eventsOf('stop').length, turn);
        }
        assertAppendOnly(requests);
        assert.doesNotMatch(JSON.stringify(history), /system-reminder/);
      });

      test('a refused cap is corrected once, and stays so', async (t) => {
        const model = (request) => (request.cap > 16_384 ? { refusal: TOO_LARGE } : readsOnce(request));
        const { client, requests, eventsOf } = await setUp(t, name, model, { stream, cap: 65_536 });
        assert.equal((await runTurn(client)).text, ANSWER);
        assert.deepEqual(
          requests.map(({ cap }) => cap),
          [65_536, 16_384, 16_384],
        );
        assert.deepEqual(
          eventsOf('cap_retry').map(({ oldCap, newCap }) => [oldCap, newCap]),
          [[65_536, 16_384]],
        );
      });

      test('one overflow teaches the window', async (t) => {
        const { client, requests, eventsOf } = await setUp(t, name, refusesPast(20_000, readsOn(30)), {
          stream,
        });
        assert.equal((await runTurn(client, { tool: textAt })).text, ANSWER);
        assert.equal(requests.filter(({ refusal }) => refusal).length, 1);
        assert.ok(eventsOf('cleared').length > 1);
      });
    });
  }

  describe(name, () => {
    test('a large result is saved whole, and the model sees why it failed', async (t) => {
      const log = `${textAt('a')}\nERROR no space left on device\n${textAt('b')}`;
      const { client, requests, eventsOf } = await setUp(t, name, readsOnce, {
        maxChars: 10_000,
        readTool: { name: 'read' },
      });
      await runTurn(client, { tool: () => log });
      const [[sent], [{ path }]] = [requests.at(-1).results, eventsOf('save')];
      assert.ok(sent.length < 10_000 && sent.includes(path) && sent.includes('no space left'), sent);
      assert.equal(fs.readFileSync(path, 'utf8'), log);
    });

    test('a long turn fits the window that is given', async (t) => {
      const model = refusesPast(20_000, readsOn(30));
      const { client, requests } = await setUp(t, name, model, { maxContextTokens: 20_000 });
      assert.equal((await runTurn(client, { tool: textAt })).text, ANSWER);
      assert.equal(requests.length, 31);
    });

    test('a stream that runs away is hung up on, and reads as one that hit its cap', async (t) => {
      const { client, requests, eventsOf } = await setUp(t, name, runsAway, { stream: true });
      const { text, hitCap } = await runTurn(client);
      await requests[0].closed;
      assert.ok(hitCap && text.length > 32_000 && text.length < 40_000 && runsAway().text.startsWith(text));
      assert.deepEqual(
        eventsOf('runaway_text').map(({ part }) => part),
        ['text'],
      );
    });

    test('a cap that the user set is never raised', async (t) => {
      const model = () => ({ text: 'The disk', hitCap: true });
      const { client, requests, eventsOf } = await setUp(t, name, model, { cap: 5 });
      assert.equal((await runTurn(client)).hitCap, true);
      assert.deepEqual([requests.length, eventsOf('cut_off').length], [1, 1]);
    });

    test('observing sends what no guard would, and still reports', async (t) => {
      const model = ({ results }) => (results.length < 14 ? read('a') : ANSWER);
      const [observed, bare] = [await setUp(t, name, model, { observe: true }), await serveFor(t, model)];
      await runTurn(observed.client);
      await runTurn(CLIENTS[name]({ url: bare.url }));
      assert.deepEqual(...[observed, bare].map(({ requests }) => requests.map(({ body }) => body)));
      assert.equal(observed.eventsOf('stop').length, 1);
    });

    test('observing sends nothing again, and teaches no later request', async (t) => {
      const replies = [{ refusal: TOO_LARGE }, { refusal: 'prompt is too long: 9000 tokens > 8000 maximum' }];
      const { client, requests, eventsOf } = await setUp(t, name, () => replies.shift(), {
        observe: true,
        cap: 65_536,
      });
      await assert.rejects(runTurn(client), /too large/);
      await assert.rejects(runTurn(client), /too long/);
      assert.deepEqual(
        requests.map(({ body }) => body),
        [requests[0].body, requests[0].body],
      );
      assert.equal(eventsOf('cap_retry').length, 1);
    });

    test('two guards send what one does', async (t) => {
      const options = { outputDir: tempDir(t), maxChars: 3_000 };
      const one = await setUp(t, name, neverListens, options);
      const two = await setUp(t, name, neverListens, { ...options, fetch: guardFetch(options) });
      for (const { client } of [one, two]) await runTurn(client, { tool: textAt });
      assert.deepEqual(two.requests.at(-1).body, one.requests.at(-1).body);
    });
  });
}

// Anthropic's API has no default cap.
for (const name of ['chat', 'responses', 'gemini']) {
  const cutsByDefault = ({ cap }) => (cap ? ANSWER : { text: 'The disk', hitCap: true });

  test(`${name}: a reply cut by the server's low default is asked for again`, async (t) => {
    const { client, requests } = await setUp(t, name, cutsByDefault);
    assert.equal((await runTurn(client)).text, ANSWER);
    assert.deepEqual(
      requests.map(({ cap }) => cap),
      [undefined, 16_384],
    );
  });

  test(`${name}: observing does not ask again`, async (t) => {
    const { client, requests } = await setUp(t, name, cutsByDefault, { observe: true });
    for (const _ of 'ab') assert.equal((await runTurn(client)).hitCap, true);
    assert.deepEqual(
      requests.map(({ cap }) => cap),
      [undefined, undefined],
    );
  });

  test(`${name}: a stream cut so is not sent again, but teaches the next request`, async (t) => {
    const { client, requests } = await setUp(t, name, cutsByDefault, { stream: true });
    assert.deepEqual([(await runTurn(client)).hitCap, (await runTurn(client)).text], [true, ANSWER]);
    assert.equal(requests.length, 2);
  });
}

test('turned on in mid-conversation, it drops the thinking that Claude refuses, once', async (t) => {
  const model = ({ history }) => (history.length % 12 === 11 ? ANSWER : read('a'));
  const { client, url, requests } = await setUp(t, 'anthropic', model);
  const history = [];
  await runTurn(CLIENTS.anthropic({ url }), { history });
  assert.equal((await runTurn(client, { history })).text, ANSWER);
  assert.equal(requests.filter(({ refusal }) => refusal).length, 1);
});

test("a file that one conversation's count misses does not shrink another's window", async (t) => {
  const refusal = 'prompt is too long: 210000 tokens > 200000 maximum';
  const { url, requests } = await serveFor(t, () => (requests.length === 1 ? { refusal } : ANSWER));
  const client = CLIENTS.chat({ url, fetch: guardFetch({ outputDir: tempDir(t) }) });
  const step = (_, n) => [
    { role: 'assistant', tool_calls: [{ id: `c${n}`, function: { name: 'read', arguments: `[${n}]` } }] },
    client.result({ id: `c${n}` }, textAt(n)),
  ];
  const steps = Array.from({ length: 25 }, step).flat();
  for (const task of ['See the file.', 'See the file.', 'Another task.']) {
    await client.ask([client.said(task), ...steps]);
  }
  assert.deepEqual(
    requests.map(({ results }) => results.join().includes('Cleared')),
    [false, true, true, false],
  );
});

test('thinking that the caller or another process made stale is dropped, with an event', async (t) => {
  const { client, requests, eventsOf } = await setUp(t, 'anthropic', readsOnce);
  const history = [];
  await runTurn(client, { history });
  history[0].content = 'Another question.';
  await runTurn(client, { history });
  assert.deepEqual([requests.length, eventsOf('retry').map((it) => it.reason)], [4, ['stale_thinking']]);
});

test('an old output is written again only if its file is gone', async (t) => {
  const { client, eventsOf } = await setUp(t, 'chat', readsOnce, {
    maxChars: 3_000,
    readTool: { name: 'read' },
  });
  const history = [];
  await runTurn(client, { history, tool: textAt });
  const [{ path }] = eventsOf('save');
  // A file is put in place by a rename, so a second link shows whether it is still the same one.
  fs.linkSync(path, `${path}.link`);
  await client.ask(history);
  assert.equal(fs.statSync(path).nlink, 2);
  fs.rmSync(path);
  await client.ask(history);
  assert.equal(fs.readFileSync(path, 'utf8'), textAt('build.log'));
});

test('beside an adapter, it sends what the adapter alone does', async (t) => {
  const options = { outputDir: tempDir(t), maxChars: 3_000 };
  const tools = {
    read: { inputSchema: z.object({ path: z.string() }), execute: ({ path }) => textAt(path) },
  };
  const bodies = [];
  for (const fetch of [undefined, guardFetch(options)]) {
    const { url, requests } = await serveFor(t, neverListens);
    const model = createOpenAICompatible({ name: 'local', baseURL: `${url}/v1`, fetch })('m');
    await new ToolLoopAgent(withTurnGuard({ model, tools }, options)).generate({ prompt: 'Go.' });
    assert.equal(reminded(requests.at(-1)), LADDER);
    bodies.push(requests.map(({ body }) => body));
  }
  assert.deepEqual(bodies[1], bodies[0]);
});

test('LangChain.js, which has no adapter, is guarded', async (t) => {
  const { url, requests } = await serveFor(t, neverListens);
  const configuration = { baseURL: `${url}/v1`, fetch: guardFetch() };
  const agent = createAgent({
    model: new ChatOpenAI({ model: 'gpt-4o', apiKey: 'k', configuration }),
    tools: [tool(() => 'empty', { name: 'read', schema: z.object({ path: z.string() }) })],
  });
  const { messages } = await agent.invoke({ messages: 'Why did it fail?' }, { recursionLimit: 50 });
  assert.deepEqual([messages.at(-1).text, reminded(requests.at(-1))], [ANSWER, LADDER]);
});

// OpenAI stores a finished response, and later requests may name it or its items by id. Whatever the
// guard does to a reply, those requests must not get a 404.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText } from 'ai';
import OpenAI from 'openai';
import { STOPPED_TEXT } from 'turnguard';
import { z } from 'zod';
import { APIS } from '../../servers/apis.mjs';
import { ANSWER, read, runsAway } from '../../servers/model-server.mjs';
import { sse, streamOf, stub } from './stub.mjs';

const api = APIS.find(({ path }) => path === '/responses');

/** A guard in front of a server that stores a response once all of it has been read. */
function storing(model, options, stored = new Set()) {
  const respond = (body, index) => {
    const items = [body.input].flat().filter(({ type }) => type === 'item_reference');
    const unknown = [body.previous_response_id, ...items.map(({ id }) => id)].find(
      (id) => id && !stored.has(id),
    );
    if (unknown) return Response.json({ error: { message: `${unknown} not found.` } }, { status: 404 });
    const reply = { id: `id_${stored.size}_${index}`, ...model(body, index) };
    const chunks = function* () {
      yield* api
        .events(reply)
        .map((it) => sse(it.response ? { ...it, response: asResponse(it.response) } : it));
      stored.add(reply.id).add(`resp_${reply.id}`);
    };
    if (body.stream) return streamOf(chunks());
    stored.add(reply.id).add(`resp_${reply.id}`);
    return Response.json(asResponse(api.whole(reply)));
  };
  const guard = stub(respond, options);
  const settings = { baseURL: 'http://127.0.0.1/v1', apiKey: 'k', fetch: guard.fetch };
  return { ...guard, stored, openai: new OpenAI(settings), model: createOpenAI(settings)('gpt-5.5') };
}
const asResponse = (response) => ({
  ...response,
  id: `resp_${response.id}`,
  model: 'm',
  usage: { input_tokens: 9, output_tokens: 9 },
});
const runsAwayOnce = (_, index) => (index ? { text: ANSWER } : runsAway());
const user = (content) => ({ role: 'user', content });

test('a response that was hung up on can be named as the previous one', async () => {
  const { openai, sent } = storing(runsAwayOnce);
  const cut = await openai.responses.stream({ model: 'm', input: 'Go.' }).finalResponse();
  const next = await openai.responses.create({ model: 'm', input: 'Go on.', previous_response_id: cut.id });
  const said = { role: 'assistant', content: cut.output[0].content[0].text };
  assert.deepEqual([cut.status, next.output_text], ['incomplete', ANSWER]);
  assert.deepEqual(sent[1], { model: 'm', input: [user('Go.'), said, user('Go on.')] });
});

test('the AI SDK can name an item that was hung up on', async () => {
  const { model, sent } = storing(runsAwayOnce);
  const cut = streamText({ model, prompt: 'Go.' });
  const messages = [user('Go.'), ...(await cut.response).messages, user('Go on.')];
  assert.deepEqual(
    [await cut.finishReason, (await generateText({ model, messages })).text],
    ['length', ANSWER],
  );
  assert.deepEqual(sent[1].input[1], { role: 'assistant', content: await cut.text });
});

for (const [name, fields] of Object.entries({
  'asks to be stored': { store: true },
  'runs in the background': { background: true },
  'continues a response': { previous_response_id: 'known' },
  'names an item': { input: [{ type: 'item_reference', id: 'known' }] },
})) {
  test(`a request that ${name} is not hung up on`, async () => {
    const { openai, types } = storing(runsAway, {}, new Set(['known']));
    const { status } = await openai.responses.stream({ model: 'm', input: 'Go.', ...fields }).finalResponse();
    assert.deepEqual([status, types().includes('runaway_text')], ['completed', true]);
  });
}

for (const ask of [generateText, streamText]) {
  test(`${ask.name}: any process knows the message that ended a turn`, async () => {
    const first = storing(() => read('a'), { maxSteps: 2 });
    const tools = { read: { inputSchema: z.object({ path: z.string() }), execute: () => 'empty' } };
    const stopped = await ask({ model: first.model, tools, prompt: 'Go.', stopWhen: stepCountIs(9) });
    assert.equal(await stopped.text, STOPPED_TEXT);

    const { model, sent } = storing(() => ({ text: ANSWER }), {}, first.stored);
    const messages = [user('Go.'), ...(await stopped.response).messages, user('Go on.')];
    assert.equal((await generateText({ model, tools, messages })).text, ANSWER);
    assert.deepEqual(sent[0].input.at(-2), { role: 'assistant', content: STOPPED_TEXT });
  });
}

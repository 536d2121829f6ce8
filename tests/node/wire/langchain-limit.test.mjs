// What the manual says to set, so that LangChain.js answers before its recursion limit.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { guardFetch } from 'turnguard/fetch';
import { z } from 'zod';
import { ANSWER, neverListens, serveFor } from '../../servers/model-server.mjs';

async function answer(t, options, config) {
  const { url } = await serveFor(t, neverListens);
  const configuration = { baseURL: `${url}/v1`, fetch: guardFetch(options) };
  const agent = createAgent({
    model: new ChatOpenAI({ model: 'gpt-4o', apiKey: 'k', configuration }),
    tools: [tool(() => 'empty', { name: 'read', schema: z.object({ path: z.string() }) })],
  });
  return (await agent.invoke({ messages: 'Why did it fail?' }, config)).messages.at(-1).text;
}

test("a loop's stop needs a limit of 26, one above the default", async (t) => {
  await assert.rejects(answer(t, {}), { name: 'GraphRecursionError' });
  assert.equal(await answer(t, {}, { recursionLimit: 26 }), ANSWER);
});

test('11 steps fit the default limit', async (t) => {
  assert.equal(await answer(t, { maxSteps: 11 }), ANSWER);
});

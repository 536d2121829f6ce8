// CapGuard around the providers' own clients.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { after, test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { CapGuard, ContextOverflowError, classifyProviderError } from 'turnguard';
import { startStrictServer } from '../servers/strict-server.mjs';

const { url, close } = await startStrictServer();
after(close);

const apiKey = 'unused';
const openai = new OpenAI({ baseURL: `${url}/openai`, apiKey, maxRetries: 0 });
const anthropic = new Anthropic({ baseURL: `${url}/anthropic`, apiKey, maxRetries: 0 });
const google = new GoogleGenAI({ vertexai: false, apiKey, httpOptions: { baseUrl: `${url}/google` } });

async function joined(stream, textOf) {
  let text = '';
  for await (const event of await stream) text += textOf(event) ?? '';
  return text;
}

const ASK = {
  async openai(model, content, params, stream) {
    const reply = openai.chat.completions.create({
      model,
      messages: [{ role: 'user', content }],
      stream,
      ...params,
    });
    return stream
      ? joined(reply, (chunk) => chunk.choices[0].delta.content)
      : (await reply).choices[0].message.content;
  },
  async anthropic(model, content, params, stream) {
    const reply = anthropic.messages.create({
      model,
      messages: [{ role: 'user', content }],
      stream,
      ...params,
    });
    return stream ? joined(reply, (event) => event.delta?.text) : (await reply).content[0].text;
  },
  async 'google-genai'(model, contents, config, stream) {
    if (!stream) return (await google.models.generateContent({ model, contents, config })).text;
    return joined(google.models.generateContentStream({ model, contents, config }), (chunk) => chunk.text);
  },
};

const cases = JSON.parse(
  fs.readFileSync(new URL('../servers/strict-server-cases.json', import.meta.url), 'utf8'),
);

for (const { provider, model, cap, prompt, ...wanted } of cases) {
  for (const stream of [false, true]) {
    test(`${provider} ${model}: cap ${cap}, prompt ${prompt}${stream ? ', streamed' : ''}`, async () => {
      let requests = 0;
      const guard = new CapGuard({ provider, model, maxCompletionTokens: cap });
      const send = (params) => {
        requests += 1;
        return ASK[provider](model, 'x'.repeat(prompt), params, stream);
      };
      const outcome = await guard.send({}, send).catch((error) => {
        if (error.status === 429) return 'rethrown';
        if (!(error instanceof ContextOverflowError)) throw error;
        assert.equal(error.window, 10_000);
        assert.equal(classifyProviderError(error.cause).action, 'compact');
        return 'overflow';
      });
      assert.deepEqual({ requests, outcome }, wanted);
    });
  }
}

test('concurrent sends share a lesson, and keep their own rooms', async () => {
  const guard = new CapGuard({ provider: 'openai', maxCompletionTokens: 8000 });
  const prompts = Array.from({ length: 20 }, (_, n) => 3000 + 100 * n);
  const ask = (prompt) => guard.send({}, (params) => ASK.openai('vllm-0.9', 'x'.repeat(prompt), params));
  assert.deepEqual(
    await Promise.all(prompts.map(ask)),
    prompts.map((prompt) => String(10_000 - prompt)),
  );
  assert.equal(guard.begin({ usedContextTokens: 9000 }).tokens, 1000);
});

test("params fit the clients' types", () => {
  const tsc = 'node_modules/typescript/bin/tsc';
  const flags =
    '--ignoreConfig --noEmit --strict --exactOptionalPropertyTypes --skipLibCheck --module node16';
  const options = { cwd: new URL('../..', import.meta.url), encoding: 'utf8' };
  const { status, stdout } = spawnSync(
    process.execPath,
    [tsc, ...flags.split(' '), 'tests/types/cap-clients.mts'],
    options,
  );
  assert.equal(status, 0, stdout);
});

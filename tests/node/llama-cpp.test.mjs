// Optional: runs when TURNGUARD_TEST_GGUF names a small chat model, with llama-server on the PATH.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import OpenAI from 'openai';
import { CapGuard, classifyProviderError, estimateTokens } from 'turnguard';

const gguf = process.env.TURNGUARD_TEST_GGUF;
const WINDOW = 512;

async function freePort() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

async function startServer(t) {
  const port = await freePort();
  const flags = [
    '--host',
    '127.0.0.1',
    '--port',
    port,
    '--ctx-size',
    WINDOW,
    '--parallel',
    1,
    '--threads',
    1,
  ];
  const server = spawn('llama-server', ['--model', gguf, ...flags], { stdio: 'ignore' });
  t.after(() => server.kill());
  await once(server, 'spawn');
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    assert.equal(server.exitCode, null, 'llama-server could not load the model');
    await setTimeout(100, undefined, { signal: t.signal });
  }
  return new OpenAI({ baseURL: `${url}/v1`, apiKey: 'unused', maxRetries: 0 });
}

test('llama.cpp', { skip: !gguf && 'TURNGUARD_TEST_GGUF is not set', timeout: 180_000 }, async (t) => {
  const client = await startServer(t);
  const guard = new CapGuard({ provider: 'openai', maxContextTokens: WINDOW, env: {} });
  const ask = (messages, params) =>
    client.chat.completions.create({ model: 'local', messages, temperature: 0, ...params });

  await t.test('an omitted cap is answered, and the estimate is not low', async () => {
    const messages = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'What is the capital of France?' },
    ];
    const reply = await guard.send({}, (params) => {
      assert.deepEqual(params, {});
      return ask(messages, params);
    });
    assert.notEqual(reply.choices[0].message.content, '');
    assert.ok(estimateTokens(messages) >= reply.usage.prompt_tokens, `${reply.usage.prompt_tokens} tokens`);
  });

  for (const stream of [false, true]) {
    await t.test(`an oversized prompt is prompt_too_long${stream ? ', streamed' : ''}`, async () => {
      const messages = [{ role: 'user', content: 'word '.repeat(2 * WINDOW) }];
      const overflow = await guard
        .send({}, (params) => ask(messages, { stream, ...params }))
        .catch((error) => error);
      assert.equal(classifyProviderError(overflow.cause).kind, 'prompt_too_long');
      assert.equal(overflow.window, WINDOW);
      assert.ok(overflow.promptTokens > 2 * WINDOW);
    });
  }
});

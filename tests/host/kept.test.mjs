// What 2.1.0 does as published, and must still do with every swap.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { tempDir } from '../node/support.mjs';
import { chatAnswer } from '../servers/scripted-server.mjs';
import { beforeRelease, runCli } from './cli.mjs';

const PEEK = { name: 'Read', arguments: '{"path":"notes.txt","n_lines":2}' };
const resultsIn = (body) => body.messages.filter(({ role }) => role === 'tool');

/** `model` gets the results so far, and the request's index. */
function runTurn(t, model, options) {
  const reply = (body, index) => chatAnswer(body, model(resultsIn(body), index));
  const edits = ['cap', 'tail', 'dedupe', 'save'];
  return runCli(t, { engine: 'current', edits, reply, type: 'openai', window: 262_144, ...options });
}

/** An MCP server, run from its source text, whose one tool returns a long text and an image. */
function chartServer() {
  const pixel =
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
  const content = [
    { type: 'text', text: 'a point of the chart\n'.repeat(10_000) },
    { type: 'image', mimeType: 'image/png', data: pixel },
  ];
  const results = {
    initialize: {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'chart', version: '1' },
    },
    'tools/list': { tools: [{ name: 'draw', inputSchema: { type: 'object' } }] },
    'tools/call': { content },
  };
  const requests = require('node:readline').createInterface(process.stdin);
  requests.on('line', (line) => {
    const { id, method } = JSON.parse(line);
    if (id === undefined) return;
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} })}\n`);
  });
}

describe('2.1.0 with every swap', beforeRelease, () => {
  test('a stop is followed by one step, even at the step limit, and its call does not run', async (t) => {
    const file = path.join(tempDir(t), 'written.txt');
    const write = { name: 'Write', arguments: JSON.stringify({ path: file, content: 'ran' }) };
    const variables = { KIMI_LOOP_MAX_STEPS_PER_TURN: '12' };
    const bodies = await runTurn(t, (results) => (results.length < 12 ? PEEK : write), { variables });
    assert.deepEqual([bodies.length, fs.existsSync(file)], [13, false]);

    await runTurn(t, (results) => (results.length === 0 ? write : 'done'));
    assert.ok(fs.existsSync(file), 'the same call runs in an ordinary step');
  });

  test('a parent is told that its subagent was stopped', async (t) => {
    const delegate = { name: 'Agent', arguments: '{"description":"notes","prompt":"Look at the notes."}' };
    const bodies = await runTurn(t, (_, index) => (index === 0 ? delegate : index <= 12 ? PEEK : 'done'));
    assert.match(resultsIn(bodies.at(-1))[0].content, /repeat_breaker/);
  });

  test("an MCP tool's long text becomes a preview, and its image stays", async (t) => {
    const home = tempDir(t);
    const chart = { command: process.execPath, args: ['--eval', `(${chartServer})()`] };
    fs.writeFileSync(path.join(home, 'mcp.json'), JSON.stringify({ mcpServers: { chart } }));
    const draw = { name: 'mcp__chart__draw', arguments: '{}' };
    const [, body] = await runTurn(t, (_, index) => (index === 0 ? draw : 'done'), { home });
    const shown = JSON.stringify(resultsIn(body));
    assert.ok(shown.length < 12_000 && shown.includes('output_path: '), shown.slice(0, 300));
    assert.match(JSON.stringify(body.messages), /data:image\/png/);
  });

  test('an opt-out sends Kimi no cap', async (t) => {
    const variables = { KIMI_MODEL_MAX_COMPLETION_TOKENS: '0' };
    const [body] = await runTurn(t, () => 'done', { type: 'kimi', variables });
    assert.deepEqual([body.max_tokens, body.max_completion_tokens], [undefined, undefined]);
  });
});

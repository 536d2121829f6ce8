// The paging tool: how it is offered, and how it reads what a store holds.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { finalizeToolResult, prepareRequest, runSavedOutputTool, savedOutputTool } from 'turnguard';
import { startValkey } from '../servers/valkey.mjs';
import { runScript, tempDir } from './support.mjs';

const LOG = Array.from({ length: 9_000 }, (_, n) => `línea ${n + 1}`).join('\n');
const NAME = `turnguard-${'a'.repeat(40)}.txt`;
const save = (options) => finalizeToolResult({ toolName: 'sh', toolCallId: 'c', result: LOG, ...options });
const suggested = ({ result }) => JSON.parse(result.output.match(/read_saved_output\((\{.*?\})\)/)[1]);

for (const [kind, pathOf] of Object.entries({
  URL: (name) => `s3://outputs/${name}`,
  'row id': () => '42',
})) {
  test(`a model that follows the hint reads from a store whose paths are a ${kind}`, async () => {
    const bucket = new Map();
    const store = async (name, text) => bucket.set(name, Buffer.from(text)) && pathOf(name);
    const load = (name) => bucket.get(name);
    const done = await save({ store, load });
    assert.equal(done.saved.path, pathOf(...bucket.keys()));
    const args = { path: suggested(done).path, pattern: 'línea 4567$' };
    assert.equal(done.result.output.match(/^output_path: (.*)$/m)[1], args.path);
    assert.match(await runSavedOutputTool(args, { load }), /^4567\tlínea 4567\n/);
  });
}

test('what the store lacks is looked for in the output folder', async (t) => {
  const options = { outputDir: tempDir(t), load: () => null };
  const { path } = (await save({ outputDir: options.outputDir })).saved;
  assert.match(await runSavedOutputTool({ path, n_lines: 1 }, options), /^1\tlínea 1\n/);
  assert.match(await runSavedOutputTool({ path: `s3://outputs/${NAME}` }, options), /^Error: /);
});

test('load is asked only for a name of ours', async () => {
  const asked = [];
  for (const path of ['../secrets', 'session:42', `s3://other/../${NAME}`]) {
    await runSavedOutputTool({ path }, { load: (name) => void asked.push(name) });
  }
  assert.deepEqual(asked, [NAME]);
});

test('a load that fails or hangs gives the model a plain answer, and the caller the cause', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  for (const [load, error] of [
    [() => Promise.reject(new Error('wrong password hunter2')), 'Error: wrong password hunter2'],
    [() => ({ Body: '' }), 'it returned object, not text'],
    [() => new Promise(() => t.mock.timers.tick(60_000)), 'it gave no answer within 60 seconds'],
  ]) {
    const events = [];
    const answer = await runSavedOutputTool({ path: NAME }, { load, onEvent: (it) => events.push(it) });
    assert.match(answer, /^Error: .*the store did not answer/);
    assert.doesNotMatch(answer, /hunter2/);
    assert.deepEqual(events, [{ type: 'load_failed', error, toolName: 'read_saved_output', toolCallId: '' }]);
  }
});

const skip = !process.env.TURNGUARD_RELEASE_TESTS && 'run by npm run test:release';

test('one process reads from Valkey what another stored, until the server is gone', { skip }, async (t) => {
  const { cli, stop } = await startValkey();
  t.after(stop);
  const connect = `const [program, ...server] = ${JSON.stringify(cli)};
    const valkey = async (args, input) => {
      const asked = require('node:util').promisify(require('node:child_process').execFile)(program, [...server, ...args]);
      asked.child.stdin.on('error', () => {}).end(input);
      return JSON.parse((await asked).stdout);
    };
    const options = {
      store: async (name, text) => (await valkey(['--json', '-x', 'set', name], text)) && 'valkey://outputs/' + name,
      load: (name) => valkey(['--json', 'get', name]),
      onEvent: ({ type }) => console.log(type),
    };`;
  const stored = await runScript(`${connect}
    const result = Array.from({ length: 9000 }, (_, n) => 'línea ' + (n + 1)).join('\\n');
    const { results } = await new turnguard.TurnGuard(options).runStep([{ id: '', name: 'sh', args: {} }], () => result);
    console.log(results[0].result.output);`);
  const [, path] = stored.match(/^output_path: (valkey:.*)$/m);
  const read = `${connect}
    console.log(await turnguard.runSavedOutputTool({ path: process.argv[1], line_offset: 4567, n_lines: 1 }, options));`;
  assert.match(await runScript(read, path), /^4567\tlínea 4567\n/);
  await stop();
  assert.match(await runScript(read, path), /^load_failed\nError: /);
});

const BODIES = {
  chat: {
    messages: [
      {
        role: 'assistant',
        tool_calls: [{ id: 'c', type: 'function', function: { name: 'sh', arguments: '{}' } }],
      },
      { role: 'tool', tool_call_id: 'c', content: LOG },
    ],
  },
  responses: {
    input: [
      { type: 'function_call', call_id: 'c', name: 'sh', arguments: '{}' },
      { type: 'function_call_output', call_id: 'c', output: LOG },
    ],
  },
  anthropic: {
    messages: [
      { role: 'assistant', content: [{ type: 'tool_use', id: 'c', name: 'sh', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: LOG }] },
    ],
  },
  gemini: {
    contents: [
      { role: 'model', parts: [{ functionCall: { name: 'sh', args: {} } }] },
      { role: 'user', parts: [{ functionResponse: { name: 'sh', response: { output: LOG } } }] },
    ],
  },
};

for (const [format, history] of Object.entries(BODIES)) {
  test(`one line offers the paging tool in the ${format} format`, async () => {
    const { body } = await prepareRequest({ model: 'm', ...history, tools: [savedOutputTool(format)] });
    assert.match(JSON.stringify(body), /call read_saved_output\(/);
  });
}

test('a format is named in any letter case, or refused with the names', () => {
  assert.deepEqual(savedOutputTool('Gemini'), savedOutputTool('gemini'));
  const message = 'format must be one of "chat", "responses", "anthropic", "gemini", but is "openai"';
  assert.throws(() => savedOutputTool('openai'), { code: 'invalid_option', message });
});

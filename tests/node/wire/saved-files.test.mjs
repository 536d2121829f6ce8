// Which files a guarded request writes, and what becomes of it when it cannot.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { prepareRequest } from 'turnguard';

const WINDOW = { maxContextTokens: 16_000 };
const HOSTS_READER = { readTool: { name: 'read' } };

function folder(t) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'turnguard-files-'));
  t.after(() => fs.rmSync(dir, { recursive: true }));
  return dir;
}

function unwritable(t) {
  const file = path.join(folder(t), 'file');
  fs.writeFileSync(file, '');
  return path.join(file, 'saved');
}

const lines = (count, name) => Array.from({ length: count }, (_, n) => `line ${n} of ${name}`).join('\n');

/** Each step is `[args, output]`. */
function body(steps, tools = ['read', 'read_saved_output']) {
  const messages = steps.flatMap(([args, content], at) => [
    {
      role: 'assistant',
      tool_calls: [{ id: `c${at}`, function: { name: 'read', arguments: JSON.stringify(args) } }],
    },
    { role: 'tool', tool_call_id: `c${at}`, content },
  ]);
  return {
    tools: tools.map((name) => ({ function: { name } })),
    messages: [{ role: 'user', content: 'Go.' }, ...messages],
  };
}

const reads = (count) => Array.from({ length: count }, (_, at) => [{ at }, lines(150, `file ${at}`)]);
const writes = (count) =>
  Array.from({ length: count }, (_, at) => [{ text: lines(150, `file ${at}`) }, `Wrote ${at}.`]);
const pathsIn = (text) => [...text.matchAll(/output_path: ([^\s\\"]+)/g)].map(([, found]) => found);
const types = (events) => new Set(events.map(({ type }) => type));

test('a folder that is given gets the files, and the request is the same without it', async (t) => {
  const given = body([[{}, lines(4000, 'a log')], ...reads(20)]);
  const outputDir = folder(t);
  const [plain, saving, failing] = await Promise.all(
    [{}, { outputDir }, { outputDir: unwritable(t) }].map((options) =>
      prepareRequest(given, { ...WINDOW, ...options }),
    ),
  );
  assert.deepEqual(saving.body, plain.body);
  assert.deepEqual(failing.body, plain.body);
  assert.ok(types(failing.events).has('save_failed') && !types(saving.events).has('save_failed'));
  const [name] = pathsIn(JSON.stringify(plain.body));
  assert.equal(fs.readFileSync(path.join(outputDir, name), 'utf8'), lines(4000, 'a log'));
});

test("a host's reader whose files cannot be written is no reader", async (t) => {
  const options = { ...HOSTS_READER, outputDir: unwritable(t) };
  const large = body([[{}, lines(4000, 'a log')]], ['read']);
  const whole = await prepareRequest(large, options);
  assert.deepEqual(whole.body, large);
  assert.ok(types(whole.events).has('save_failed'));

  const cleared = await prepareRequest(body(reads(40), ['read']), { ...options, ...WINDOW });
  assert.deepEqual(pathsIn(JSON.stringify(cleared.body)), []);
  assert.ok(JSON.stringify(cleared.body).length < 4 * WINDOW.maxContextTokens);
});

test('where the server keeps the history, a preview names a file', async (t) => {
  const input = [{ type: 'function_call_output', call_id: 'c', output: lines(4000, 'a log') }];
  const given = { previous_response_id: 'r', tools: [{ name: 'read_saved_output' }], input };
  const [file] = pathsIn((await prepareRequest(given, { outputDir: folder(t) })).body.input[0].output);
  assert.equal(fs.readFileSync(file, 'utf8'), input[0].output);
});

for (const where of ['folder', 'store']) {
  test(`each folded step is written to the ${where} once, and the note leads to all of them`, async (t) => {
    const files = new Map();
    const store = (name, text) => files.set(`s3://${name}`, text) && `s3://${name}`;
    const outputDir = folder(t);
    const options = { ...WINDOW, ...HOSTS_READER, ...(where === 'store' ? { store } : { outputDir }) };
    const steps = [...reads(10), ...writes(60)];
    let sent;
    for (let end = 5; end <= steps.length; end += 5)
      sent = await prepareRequest(body(steps.slice(0, end), ['read']), options);
    for (const name of fs.readdirSync(outputDir)) {
      files.set(path.join(outputDir, name), fs.readFileSync(path.join(outputDir, name), 'utf8'));
    }
    assert.ok([...files.values()].join('').length < JSON.stringify(steps).length);

    const reached = new Set([JSON.stringify(sent.body)]);
    for (const text of reached) for (const found of pathsIn(text)) reached.add(files.get(found));
    const all = [...reached].join('');
    assert.equal(all.match(/line 149 of file \d+/g).length, steps.length);
  });
}

test('a page that imitates a preview chooses no path', async () => {
  const preview = (await prepareRequest(body([[{}, lines(4000, 'a log')]]))).body.messages[2].content;
  const imitation = preview.replaceAll(pathsIn(preview)[0], '/srv/secrets.txt');
  const { body: sent } = await prepareRequest(body([[{}, imitation], ...reads(20)]), WINDOW);
  assert.doesNotMatch(JSON.stringify(sent), /secrets/);
});

test('screenshots are cleared for their bytes, however large the window', async () => {
  const shot = (at) => [
    { type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(1e6)}${at}` } },
  ];
  const given = body(Array.from({ length: 40 }, (_, at) => [{ at }, shot(at)]));
  const { body: sent } = await prepareRequest(given, { maxContextTokens: 1_000_000 });
  assert.ok(JSON.stringify(sent).length < 32e6);
  assert.deepEqual(sent.messages.at(-1), given.messages.at(-1));
});

test("a fold's path is still read after the limits have changed", async () => {
  const given = body(writes(30));
  const [path] = pathsIn(JSON.stringify((await prepareRequest(given, WINDOW)).body));
  const call = {
    name: 'read_saved_output',
    arguments: JSON.stringify({ path, pattern: 'line 7 of file 0' }),
  };
  given.messages.push(
    { role: 'assistant', tool_calls: [{ id: 'back', function: call }] },
    { role: 'tool', tool_call_id: 'back', content: 'Not found.' },
  );
  for (const options of [WINDOW, { maxContextTokens: 23_000 }, {}]) {
    const { messages } = (await prepareRequest(given, options)).body;
    assert.match(messages.at(-1).content, /\d+\t.*line 7 of file 0/);
  }
});

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { mock, test } from 'node:test';
import { SAVED_OUTPUT_TOOL } from 'turnguard';
import { tempDir } from '../support.mjs';
import { call, inTurn, onEachSdk, outputs, tool } from './support.mjs';

const MARKER = 'MARKER-7733';
const LOG = Array.from({ length: 9000 }, (_, n) => (n === 8800 ? MARKER : `line ${n} of the log`)).join('\n');
const pathIn = (text) => text.match(/^output_path: (.*)$/m)[1];

await onEachSdk((sdk) => {
  /** What the model gets for one step of `calls` to `read`. */
  async function shown(t, read, options, calls = [call('read')]) {
    const model = sdk.model(inTurn(calls));
    const outputDir = tempDir(t);
    const run = await sdk.run({ model, tools: { read } }, { outputDir, ...options });
    return { ...run, model, outputDir, outputs: outputs(model.requests[1]), tools: model.requests[0].tools };
  }

  test('a model that listens follows the hint to the marker', async (t) => {
    const model = sdk.model((request) => {
      const last = outputs(request).at(-1)?.value ?? '';
      if (last.includes(MARKER)) return MARKER;
      if (!last.includes('<system-reminder>')) return [call('read')];
      const [, name, input] = outputs(request)[0].value.match(/To read the end, call (\w+)\((\{.*?\})\)/);
      return [call(name, JSON.parse(input))];
    });
    const outputDir = tempDir(t);
    const settings = { model, tools: { read: tool(() => LOG) }, activeTools: ['read'] };
    const { text, steps } = await sdk.run(settings, { outputDir, previewFocusChars: 0 });
    assert.deepEqual([text, steps.length], [MARKER, 5]);
    assert.equal(fs.readdirSync(outputDir).length, 1);
    assert.deepEqual(model.requests[0].tools[1].inputSchema.required, ['path']);
  });

  test('a structured result passes as it is if it fits, and is saved as its JSON if not', async (t) => {
    const small = { output: 'kept', rows: [{ type: 'text', text: 'data' }] };
    assert.deepEqual(
      (
        await shown(
          t,
          tool(() => small),
        )
      ).outputs,
      [{ type: 'json', value: small }],
    );

    const large = { log: LOG };
    const { outputs, steps, outputDir } = await shown(
      t,
      tool(() => large),
    );
    assert.equal(outputs[0].type, 'text');
    assert.equal(
      fs.readFileSync(path.join(outputDir, pathIn(outputs[0].value)), 'utf8'),
      JSON.stringify(large),
    );
    assert.equal(steps[0].toolResults[0].output, large);
  });

  test('what toModelOutput gives is measured, and media stays', async (t) => {
    const image = { type: 'image-data', data: 'A'.repeat(60_000), mediaType: 'image/png' };
    const giving = async (...value) =>
      (
        await shown(
          t,
          tool(() => LOG, { toModelOutput: () => ({ type: 'content', value }) }),
        )
      ).outputs[0].value;
    const [alone, ...none] = await giving(image);
    assert.deepEqual([JSON.stringify(alone).includes(image.data), none], [true, []]);
    const [preview, beside] = await giving({ type: 'text', text: LOG }, image);
    assert.match(preview.text, /^Tool output exceeded/);
    assert.deepEqual(beside, alone);
  });

  test("the caller's prepareStep sees previews, and each output is stored once", async () => {
    const [model, store, seen] = [
      sdk.model(inTurn([call('read')], [call('read')])),
      mock.fn((name) => name),
      [],
    ];
    const prepareStep = ({ messages }) => {
      seen.push(outputs({ prompt: messages }));
      return { messages: [...messages] };
    };
    await sdk.run({ model, tools: { read: tool(() => LOG) }, prepareStep }, { store });
    assert.deepEqual(seen, model.requests.map(outputs));
    assert.match(seen[2][1].value, /^Tool output exceeded/);
    assert.equal(store.mock.callCount(), 1);
  });

  test('a long error is shortened, and stays an error', async (t) => {
    const [{ type, value }] = (
      await shown(
        t,
        tool(() => Promise.reject(new Error(LOG))),
      )
    ).outputs;
    assert.equal(type, 'error-text');
    assert.match(value, /^Tool output exceeded/);
  });

  test("maxStepChars limits a step's results together", async (t) => {
    const read = tool(({ path }) => path.repeat(40_000));
    const calls = [...'abc'].map((path) => call('read', { path }));
    const { outputs } = await shown(t, read, { maxStepChars: 100_000 }, calls);
    assert.deepEqual(outputs.map(({ value }) => value.length === 40_000).sort(), [false, true, true]);
  });

  test("a store and the caller's reader take the paging tool's place", async () => {
    const [model, stored] = [sdk.model(inTurn([call('read')])), []];
    const store = (name, text) => stored.push(text) && `sandbox:/${name}`;
    await sdk.run(
      { model, tools: { read: tool(() => LOG), cat: tool(() => '') } },
      { store, readTool: { name: 'cat' } },
    );
    assert.deepEqual([stored, model.requests[0].tools.length], [[LOG], 2]);
    assert.match(outputs(model.requests[1])[0].value, /^output_path: sandbox:.*\nnext_step: .* cat\b/m);
  });

  const keepsOnlyThePath = ({ messages }) => {
    const [preview] = outputs({ prompt: messages });
    return messages.length === 3 ? { messages: [{ role: 'user', content: preview.value }] } : {};
  };
  for (const [title, options, prepareStep] of [
    ['by default', {}],
    ['with a store that nothing reads', { store: (name) => `s3://bucket/${name}` }],
    ['with a store that fails', { store: () => Promise.reject(new Error('full')) }],
    ['when prepareStep returns copies', {}, ({ messages }) => ({ messages: structuredClone(messages) })],
    ['when prepareStep keeps only the preview', {}, keepsOnlyThePath],
  ]) {
    test(`the paging tool answers from the history, ${title}`, async () => {
      const search = ({ prompt }) => [
        call('read_saved_output', {
          path: JSON.stringify(prompt).match(/turnguard-\w+\.txt/)[0],
          pattern: MARKER,
        }),
      ];
      const model = sdk.model((request) =>
        [() => [call('read')], search, () => 'done'][model.requests.length - 1](request),
      );
      const { steps } = await sdk.run({ model, tools: { read: tool(() => LOG) }, prepareStep }, options);
      assert.match(steps[1].toolResults[0].output, /8801\W+MARKER-7733/);
    });
  }

  test('an output that the history does not hold is left to load', async () => {
    const model = sdk.model(inTurn([call('read_saved_output', { path: `turnguard-${'a'.repeat(40)}.txt` })]));
    await sdk.run({ model, tools: { read: tool(() => '') } }, { store: (name) => name, load: () => MARKER });
    assert.match(outputs(model.requests[1])[0].value, /MARKER-7733/);
  });

  test('the paging tool is added when readTool names it', async (t) => {
    const { tools } = await shown(
      t,
      tool(() => ''),
      { readTool: SAVED_OUTPUT_TOOL.readTool },
    );
    assert.equal(tools[1].name, SAVED_OUTPUT_TOOL.name);
  });

  test("an earlier turn's output is shortened the same way, and not reported again", async (t) => {
    const [read, types] = [tool(() => LOG), []];
    const options = { outputDir: tempDir(t), onEvent: ({ type }) => types.push(type) };
    const first = await shown(t, read, options);
    const file = path.join(options.outputDir, pathIn(first.outputs[0].value));
    fs.rmSync(file);
    const user = { role: 'user', content: 'go' };
    await sdk.run(
      { model: first.model, tools: { read }, messages: [user, ...first.messages, user] },
      options,
    );
    assert.deepEqual(outputs(first.model.requests[2]), first.outputs);
    assert.equal(fs.readFileSync(file, 'utf8'), LOG);
    assert.deepEqual(types, ['shortened', 'save']);
  });
});

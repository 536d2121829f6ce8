// Outputs that only JavaScript has: bytes, collections, instances.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { estimateTokens, finalizeToolResult, TurnGuard } from 'turnguard';
import { runScript, tempDir } from './support.mjs';

const call = { id: 'c', name: 'tool', args: {} };
const LOG = 'naïve line\n'.repeat(6_000);

async function shown(output, options) {
  return (await new TurnGuard(options).runStep([call], () => output)).results[0];
}

async function savedText(t, output) {
  const { saved } = await shown(output, { outputDir: tempDir(t), maxChars: 1 });
  return fs.readFileSync(saved.path, 'utf8');
}

async function isRepeat(first, second) {
  const guard = new TurnGuard({ thresholds: { remind: [2, 5, 8] } });
  await guard.runStep([call], () => first);
  return (await guard.runStep([call], () => second)).results[0].reminder !== undefined;
}

test('bytes of any kind are their text', async (t) => {
  const { buffer } = new TextEncoder().encode(LOG);
  const inside = Buffer.from(`..${LOG}..`).subarray(2, -2);
  for (const bytes of [inside, buffer, new Uint8Array(buffer), new DataView(buffer)]) {
    assert.equal(await savedText(t, bytes), LOG);
  }
});

test('a byte that is not UTF-8 is kept as an escape', async (t) => {
  assert.equal(await savedText(t, Buffer.from('café', 'latin1')), 'caf\\xe9');
  assert.equal(await isRepeat(Buffer.from([0xfa]), Buffer.from([0xfb])), false);
});

test('data loses nothing that JSON.stringify would drop', async (t) => {
  const data = {
    map: new Map([['a', new Set([1n])]]),
    pairs: new Map([[1, 2]]),
    stdout: Buffer.from('ok'),
    floats: new Float32Array([0.5]),
    headers: new Headers({ etag: 'x' }),
    error: new RangeError('far'),
    pattern: /a/g,
  };
  assert.deepEqual(JSON.parse(await savedText(t, data)), {
    map: { a: ['1'] },
    pairs: [[1, 2]],
    stdout: 'ok',
    floats: [0.5],
    headers: [['etag', 'x']],
    error: { name: 'RangeError', message: 'far' },
    pattern: '/a/g',
  });
});

test('what a collection holds is news, and so is what cannot be seen into', async () => {
  assert.equal(await isRepeat(new Set(['a']), new Set(['b'])), false);
  assert.equal(await isRepeat(new Set(['a']), new Set(['a'])), true);
  assert.equal(await isRepeat(new Map(), new Map()), true);
  assert.equal(await isRepeat(new Blob(['a']), new Blob(['b'])), false);
});

test('an iterator is not used up', async () => {
  const { result } = await shown({ rows: ['a'].values() });
  assert.deepEqual([...result.output.rows], ['a']);
});

test('an object with a null output and fields of its own is the output', async () => {
  const [job, failed] = [
    { status: 'running', output: null },
    { output: null, isError: true },
  ];
  assert.equal((await shown(job)).result.output, job);
  assert.equal((await shown(failed)).result, failed);
});

test("an MCP result is taken as it is, and neither it nor its image's bytes are changed", async (t) => {
  const image = { type: 'image', data: Buffer.alloc(100_000) };
  const content = Object.freeze([Object.freeze({ type: 'text', text: LOG }), image]);
  const result = Object.freeze({ content, structuredContent: { lines: 6_000 } });
  const done = await finalizeToolResult({ toolName: 't', toolCallId: '', result, outputDir: tempDir(t) });
  assert.deepEqual(Object.keys(done.result.output), ['content']);
  assert.ok(done.result.output.content[0].text.includes(done.saved.path));
  assert.equal(done.result.output.content[1], image);
});

test('parts are found in what toJSON gives, and among lone surrogates', async (t) => {
  const image = { type: 'image', data: 'iVBO', '\ud800': 1 };
  const content = [{ type: 'text', text: `\ud83d${LOG}` }, image];
  const { result, saved } = await shown({ toJSON: () => ({ content }) }, { outputDir: tempDir(t) });
  assert.equal(result.output.content[1], image);
  assert.equal(fs.readFileSync(saved.path, 'utf8'), `\ufffd${LOG}`);
});

test('a preview made for the sake of its step has at most half the tokens', async (t) => {
  const calls = [1_200, 2_000, 3_000, 6_000, 12_000].map((args) => ({ id: '', name: 't', args }));
  const prose = ({ args }) => 'the shipment was late again\n'.repeat(args / 28);
  const events = [];
  const options = { outputDir: tempDir(t), maxStepChars: 6_000, onEvent: (it) => events.push(it) };
  const { results } = await new TurnGuard(options).runStep(calls, prose);
  const sizes = [];
  for (const [index, { result, saved }] of results.entries()) {
    const own = prose(calls[index]);
    assert.equal(saved === undefined, result.output === own);
    if (!saved) continue;
    assert.ok(estimateTokens(result.output) <= estimateTokens(own) / 2);
    sizes.push([own.length, result.output.length]);
  }
  assert.ok(sizes.length >= 2 && sizes.length < calls.length);
  const shortened = events.filter(({ type }) => type === 'shortened');
  assert.deepEqual(
    shortened.map((it) => [it.charsBefore, it.charsAfter]),
    sizes,
  );
});

test('cleanOutput returns the same result when there is nothing to clean', async () => {
  const result = { output: [{ type: 'text', text: 'plain' }] };
  assert.equal((await shown(result, { cleanOutput: true })).result, result);
});

test("finalizeToolResult follows the window and a tool's limit, and observes", async (t) => {
  const request = {
    toolName: 't',
    toolCallId: '',
    result: '构建完成\n'.repeat(2_000),
    outputDir: tempDir(t),
  };
  const limits = [{}, { maxContextTokens: 16_384 }, { tools: { t: { maxChars: 9_999 } } }];
  const done = await Promise.all(limits.map((limit) => finalizeToolResult({ ...request, ...limit })));
  assert.deepEqual(
    done.map(({ saved }) => saved?.chars),
    [undefined, 10_000, 10_000],
  );
  const events = [];
  const observing = { observe: true, maxChars: 10, repeatCount: 12, onEvent: (it) => events.push(it.type) };
  const observed = await finalizeToolResult({ ...request, ...observing });
  assert.deepEqual(observed, { result: { output: request.result }, stopTurn: false });
  assert.deepEqual(events, ['repeat', 'stop', 'passed_through']);
});

test('guards are freed in a loop that never yields to the event loop', async () => {
  const megabytes = await runScript(`
    for (let n = 0; n < 100_000; n++) {
      await new turnguard.TurnGuard().runStep([{ id: 'c', name: 't', args: { n } }], () => 'ok');
    }
    console.log(process.memoryUsage.rss() / 1e6);`);
  assert.ok(Number(megabytes) < 200, `${megabytes} MB`);
});

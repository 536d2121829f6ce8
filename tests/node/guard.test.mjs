// What a guard does with things that only JavaScript has: promises, getters, threads.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { finalizeToolResult, readSavedOutput, runSavedOutputTool, TurnGuard } from 'turnguard';
import { runScript, tempDir } from './support.mjs';

const call = (args, id = 'c') => ({ id, name: 'tool', args });
const outputs = ({ results }) => results.map(({ result }) => result.output);

function frozen(value) {
  for (const member of Object.values(value)) if (typeof member === 'object') frozen(member);
  return Object.freeze(value);
}

function nested(depth) {
  let value = [];
  for (let level = 1; level < depth; level++) value = [value];
  return value;
}

/** Whether a guard takes `a` and `b` for one call, and the types of its events. */
async function compare(a, b) {
  const events = [];
  const guard = new TurnGuard({ onEvent: ({ type }) => events.push(type) });
  await guard.runStep([call(a), call(b)], () => 'x');
  return events.join();
}

describe('runStep', () => {
  test('runs calls one after another, or at once on request', async () => {
    for (const [concurrent, wanted] of [
      [false, 'start 1,end 1,start 2,end 2'],
      [true, 'start 1,start 2,end 2,end 1'],
    ]) {
      const log = [];
      const step = await new TurnGuard({ concurrent }).runStep([call(1), call(2)], async ({ args }) => {
        log.push(`start ${args}`);
        if (args === 1) await sleep(1);
        log.push(`end ${args}`);
        return `answer ${args}`;
      });
      assert.equal(log.join(), wanted);
      assert.deepEqual(outputs(step), ['answer 1', 'answer 2']);
    }
  });

  test('whatever a tool throws becomes an error result, and counts', async () => {
    const revoked = Proxy.revocable({}, {});
    revoked.revoke();
    for (const [thrown, text] of [
      [new TypeError('bad'), 'TypeError: bad'],
      [{ status: 503 }, '{"status":503}'],
      [undefined, 'undefined'],
      [revoked.proxy, 'an error that cannot be printed'],
    ]) {
      const guard = new TurnGuard();
      const { results } = await guard.runStep([call(1)], () => {
        throw thrown;
      });
      assert.deepEqual(results[0].result, { output: text, isError: true });
      await guard.runStep([call(1)], () => Promise.reject(thrown));
      const third = await guard.runStep([call(1)], () => Promise.reject(thrown));
      assert.equal(third.results[0].reminder.count, 3);
    }
  });

  for (const concurrent of [false, true]) {
    test(`cancellation propagates, and the guard goes on (concurrent: ${concurrent})`, async () => {
      const guard = new TurnGuard({ concurrent });
      const { reason } = AbortSignal.abort();
      await assert.rejects(
        guard.runStep([call(1), call(1), call(2)], () => Promise.reject(reason)),
        (error) => error === reason,
      );
      const restored = TurnGuard.restore(guard.snapshot());
      assert.deepEqual(outputs(await restored.runStep([call(1)], () => 'x')), ['x']);
    });
  }

  test('a step that is overtaken runs no more tools, and spoils nothing', async () => {
    const guard = new TurnGuard();
    let release;
    const ran = [];
    const stale = guard.runStep([call(1), call(2)], ({ args }) => {
      ran.push(args);
      return new Promise((resolve) => {
        release = resolve;
      });
    });
    assert.deepEqual(outputs(await guard.runStep([call(3)], () => 'x')), ['x']);
    release('late');
    await assert.rejects(stale, { code: 'wrong_order' });
    assert.deepEqual(ran, [1]);
  });

  test('execute gets the very call, and may return any output', async () => {
    const calls = [{ ...call(1), extra: true }, call(2), call(3)];
    const cyclic = { name: 'loop' };
    cyclic.self = cyclic;
    const returns = [undefined, { rows: 2n }, cyclic];
    const step = await new TurnGuard().runStep(calls, (given) => returns[calls.indexOf(given)]);
    assert.deepEqual(outputs(step), returns);
  });

  test('ten thousand calls in a step', async () => {
    const calls = Array.from({ length: 10_000 }, (_, index) => call(index % 5_000));
    let ran = 0;
    const step = await new TurnGuard({ tools: { tool: { readOnly: true } } }).runStep(calls, () => ran++);
    assert.equal(ran, 5_000);
    assert.equal(outputs(step).at(-1), 4_999);
  });
});

test('a result that needs no change is the same object, and none is mutated', async (t) => {
  const options = { toolName: 't', toolCallId: 'c', outputDir: tempDir(t) };
  const small = frozen({ output: [{ type: 'text', text: 'x' }] });
  assert.equal((await finalizeToolResult({ ...options, result: small, repeatCount: 2 })).result, small);
  assert.equal((await new TurnGuard().runStep([call(1)], () => small)).results[0].result, small);
  const large = frozen({ output: [{ type: 'resource', resource: { text: 'x'.repeat(60_000) } }] });
  const { result } = await finalizeToolResult({ ...options, result: large, repeatCount: 12 });
  assert.match(result.output[0].resource.text, /^<system-reminder>.*Tool output exceeded/s);
});

test('results finalized together are judged in call order, however long', async (t) => {
  const guard = new TurnGuard({ outputDir: tempDir(t) });
  const long = 'x'.repeat(3_000_000);
  const step = async (...results) => {
    guard.beginStep();
    for (const [index] of results.entries()) guard.checkToolCall(call(index));
    const done = await Promise.all(results.map((result) => guard.finalizeToolResult('c', result)));
    guard.endStep();
    return done.map(({ reminder }) => reminder?.count);
  };
  await step(long, 'old');
  await step(long, 'old');
  assert.deepEqual(await step(long, 'new'), [3, undefined]);
});

describe('arguments', () => {
  const boom = () => assert.fail('read');
  const cyclic = { a: 1 };
  cyclic.a = cyclic;
  let shared = [];
  for (let level = 0; level < 60; level++) shared = [shared, shared];

  for (const [name, a, b] of [
    ['undefined members', { a: 1, b: undefined, c() {} }, { a: 1 }],
    ['a Date and its JSON', [new Date(0)], ['1970-01-01T00:00:00.000Z']],
    ['a BigInt and its digits', [12345678901234567891n, 5n], '[12345678901234567891, 5]'],
    ['a proxy and its target', new Proxy({ a: [1] }, {}), { a: [1] }],
    ['a lone surrogate, raw and parsed', '["\\ud800"]', ['\ud800']],
    ['equal Maps', new Map([[1, 2]]), new Map([[1, 2]])],
    ['depth 256', nested(256), nested(256)],
  ]) {
    test(`the same: ${name}`, async () => assert.equal(await compare(a, b), 'reuse'));
  }

  for (const [name, a, b] of [
    ['lone surrogates', ['\ud800'], ['\udc00']],
    ['lone surrogates in long strings', ['\ud800'.repeat(99)], ['\udc00'.repeat(99)]],
    ['Maps', new Map([[1, 2]]), new Map([[1, 3]])],
    ['Sets', [new Set([1])], [new Set([2])]],
    ['bytes', [Buffer.from('a')], [Buffer.from('b')]],
    ['NaN and null', [Number.NaN], [null]],
  ]) {
    test(`different: ${name}`, async () => assert.equal(await compare(a, b), ''));
  }

  for (const [name, args] of [
    ['a cycle', cyclic],
    ['an object with nothing to see', { pattern: /a/ }],
    ['depth 257', nested(257)],
    ['depth 100,000', nested(100_000)],
    ['a graph that doubles at each level', shared],
    ['a vast sparse array', new Array(2 ** 31)],
    ['a getter that throws', Object.defineProperty({}, 'a', { enumerable: true, get: boom })],
    ['a toJSON that throws', { toJSON: boom }],
    ['a proxy that throws', new Proxy({}, { ownKeys: boom })],
  ]) {
    test(`run and match nothing: ${name}`, async () => {
      assert.equal(await compare(args, args), 'unkeyable_args,unkeyable_args');
    });
  }

  test('a toJSON may use a guard', async () => {
    const other = new TurnGuard();
    other.beginStep();
    const busy = { toJSON: () => other.checkToolCall(call({ z: 'other' })) && 'inner' };
    assert.equal(await compare({ a: 'outer', b: busy, c: 1 }, { a: 'outer', b: 'inner', c: 1 }), 'reuse');
  });
});

test('a listener may fail, or use the guard', async () => {
  const warned = once(process, 'warning');
  const guard = new TurnGuard({
    onEvent() {
      assert.equal(guard.stopped, false);
      guard.snapshot();
      throw new Error('listener');
    },
  });
  assert.deepEqual(outputs(await guard.runStep([call(1), call(1)], () => 'x')), ['x', 'x']);
  assert.equal((await warned)[0].message, "turnguard's onEvent threw Error: listener");
});

test('wrong types get a TurnGuardError that names the argument', async () => {
  const guard = new TurnGuard();
  const request = { toolName: 't', toolCallId: 'c', result: 'x' };
  const unreadable = new Proxy({ output: '' }, { get: () => assert.fail('unreadable') });
  for (const [attempt, message] of [
    [() => new TurnGuard(5), /^options must be an object/],
    [() => new TurnGuard(unreadable), /^options could not be read/],
    [() => new TurnGuard({ maxChars: Number.NaN }), /^maxChars must be .*"NaN"$/],
    [() => new TurnGuard({ tools: new Map() }), /^tools must be an object/],
    [() => new TurnGuard({ tools: nested(100_000) }), /^options must be plain data/],
    [() => TurnGuard.restore({}), /^snapshot must be a string/],
    [() => guard.runStep(call(1), () => ''), /^calls must be an array/],
    [() => guard.runStep([call(1)]), /^execute must be a function/],
    [() => guard.runStep([null], () => ''), /^call must be an object/],
    [() => guard.runStep([unreadable], () => ''), /^call could not be read/],
    [() => guard.runStep([{ id: 'c' }], () => ''), /^call.name must be a string/],
    [() => guard.runStep([{ ...call(1), dedupe: 'no' }], () => ''), /^call.dedupe must be a boolean/],
    [() => guard.runStep([{ id: 'c', name: 't', input: {} }], () => ''), /^call.args .* "input"/],
    [() => guard.finalizeToolResult(1, 'x'), /^id must be a string/],
    [() => finalizeToolResult(), /^request must be an object/],
    [() => finalizeToolResult({ ...request, toolName: 1 }), /^toolName must be a string/],
    [() => finalizeToolResult({ ...request, result: { text: 'x' } }), /^result must be/],
    [() => finalizeToolResult({ ...request, result: unreadable }), /^result could not be read/],
    [() => finalizeToolResult({ ...request, repeatCount: 2.5 }), /^repeatCount must be .*2\.5$/],
    [() => finalizeToolResult({ ...request, repeatCount: 0 }), /^repeatCount must be .*0$/],
    [() => readSavedOutput({ path: 'a', outputDir: 1 }), /^outputDir must be/],
  ]) {
    await assert.rejects(async () => attempt(), { name: 'TurnGuardError', message });
  }
  assert.match(await runSavedOutputTool(nested(100_000)), /^Error: the arguments must be a JSON object/);
});

describe('snapshots', () => {
  const looped = async (steps) => {
    const guard = new TurnGuard();
    for (let step = 0; step < steps; step++) await guard.runStep([call('secret')], () => 'secret');
    return guard.snapshot();
  };

  test('another process goes on counting', async () => {
    const snapshot = await looped(4);
    assert.doesNotMatch(snapshot, /secret|tool/);
    const script = `const guard = turnguard.TurnGuard.restore(process.argv[1]);
      const step = await guard.runStep([{ id: '', name: 'tool', args: 'secret' }], () => 'secret');
      console.log(step.results[0].reminder.count);`;
    assert.equal(await runScript(script, snapshot), '5');
  });

  test('reformatting is harmless, and an edit is caught', async () => {
    const { version, turn, checksum } = JSON.parse(await looped(12));
    const saved = (state) => `\ufeff${JSON.stringify({ checksum, turn: state, version }, null, 2)}\r\n`;
    assert.equal(TurnGuard.restore(saved(turn)).stopped, true);
    assert.throws(() => TurnGuard.restore(saved({ ...turn, stopped: false })), { code: 'invalid_snapshot' });
  });
});

test('worker threads each guard their own turn, and may be ended mid-save', async (t) => {
  const source = `const { TurnGuard } = require('turnguard');
    const { parentPort, workerData } = require('node:worker_threads');
    (async () => {
      const guard = new TurnGuard({ outputDir: workerData });
      let steps = 0;
      for (; !guard.stopped; steps++) await guard.runStep([{ id: '', name: 't', args: 1 }], () => 'x'.repeat(6e4));
      parentPort.postMessage(steps);
      for (;;) await new TurnGuard({ outputDir: workerData }).runStep([{ id: '', name: 't' }], () => 'y'.repeat(5e6));
    })();`;
  const workerData = tempDir(t);
  const workers = Array.from({ length: 4 }, () => new Worker(source, { eval: true, workerData }));
  const steps = await Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0]));
  await Promise.all(workers.map((worker) => worker.terminate()));
  assert.deepEqual(steps, [12, 12, 12, 12]);
});

const skip = !process.env.TURNGUARD_RELEASE_TESTS && 'run by npm run test:release';
test('a million more distinct calls add under 10 MB', { skip }, async () => {
  const script = `const guard = new turnguard.TurnGuard();
    const run = async (from, to) => {
      for (let n = from; n < to; n++) await guard.runStep([{ id: '', name: 't', args: { n } }], () => 'ok');
      gc();
      // Pages are given back in the background.
      await require('node:timers/promises').setTimeout(500);
      gc();
      return process.memoryUsage().rss - require('node:v8').getHeapStatistics().total_physical_size
        + process.memoryUsage().heapUsed;
    };
    // The allocator's own pools fill first.
    const before = await run(0, 300_000);
    console.log(await run(300_000, 1_300_000) - before);`;
  const grown = Number(await runScript(script));
  assert.ok(grown < 10e6, `grew by ${grown} bytes`);
});

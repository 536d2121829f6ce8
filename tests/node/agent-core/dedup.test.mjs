import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, test } from 'node:test';
import { TurnGuardError } from 'turnguard';
import * as v2 from 'turnguard/agent-core-v2';
import * as v1 from 'turnguard/tool-dedup';
import { driveV1, driveV2, repeat, step } from './engines.mjs';

const { REMINDER_TEXT_1, REMINDER_TEXT_3, makeReminderText2, ...thresholds } = v1.__testing;
const read = (id, args = { path: 'a' }) => ({ id, name: 'Read', args });
const write = { id: 'w', name: 'Write', args: {} };
const reminded = (results) => results.map(({ output }) => (output.includes('<system-') ? 'R' : '.')).join('');
const repeats = ({ events }) => events.filter(([name]) => name === 'tool_call_repeat').map(([, it]) => it);

for (const [name, start] of Object.entries({
  v1: (options) => driveV1(v1, options),
  v2: (options) => driveV2(v2, options),
})) {
  describe(`${name} dedup`, () => {
    test('reminds from the 3rd, 5th and 8th call, and stops at the 12th', async () => {
      const engine = start();
      const results = await repeat(engine, 13, read('a'));
      const suffixes = ['', '', REMINDER_TEXT_1, REMINDER_TEXT_1, ...[5, 6, 7].map(makeReminderText2)];
      assert.deepEqual(
        results,
        results.map((_, at) => ({
          output: `same${suffixes[at] ?? REMINDER_TEXT_3}`,
          ...(at >= 11 && { stopTurn: true }),
        })),
      );
      assert.equal(
        repeats(engine)
          .map((event) => `${event.repeat_count}:${event.action}`)
          .join(' '),
        '2:none 3:r1 4:r1 5:r2 6:r2 7:r2 8:r3 9:r3 10:r3 11:r3 12:stop 13:stop',
      );
    });

    test('another call, or another turn, starts the count again', async () => {
      const engine = start();
      await repeat(engine, 2, read('a'));
      await step(engine, [write]);
      assert.equal(reminded(await repeat(engine, 3, read('a'))), '..R');
      engine.beginTurn();
      assert.equal(reminded(await repeat(engine, 3, read('a'))), '..R');
    });

    test('a result is never mutated, and is the same object when nothing is added', async () => {
      const result = Object.freeze({ output: 'no', isError: true, note: 'kept' });
      const results = await repeat(start(), 3, read('a'), result);
      assert.equal(results[1], result);
      assert.deepEqual(results[2], { ...result, output: `no${REMINDER_TEXT_1}` });
    });

    test('the reminder joins a last text part, and follows any other part', async () => {
      const [text, image] = [{ type: 'text', text: 'a' }, { type: 'image_url' }];
      const third = async (output) => (await repeat(start(), 3, read('a'), { output }))[2].output;
      assert.deepEqual(await third([image, text]), [image, { type: 'text', text: `a${REMINDER_TEXT_1}` }]);
      assert.deepEqual(await third([text, image]), [text, image, { type: 'text', text: REMINDER_TEXT_1 }]);
      assert.deepEqual(await third([]), [{ type: 'text', text: REMINDER_TEXT_1 }]);
    });

    test('the reminder goes first once it would end past 50,000 characters', async () => {
      const fits = 'x'.repeat(50_000 - REMINDER_TEXT_1.length);
      const third = async (output) => (await repeat(start(), 3, read('a'), { output }))[2].output;
      assert.equal(await third(fits), fits + REMINDER_TEXT_1);
      assert.equal(await third(`${fits}x`), `${REMINDER_TEXT_1.trim()}\n\n${fits}x`);
    });

    test('a duplicate gets a placeholder, and waits for its original, across any call', async () => {
      const engine = start();
      await engine.beginStep();
      const placeholders = [read('a'), write, read('b')].map(engine.check);
      assert.deepEqual(placeholders, [null, null, { output: '' }]);
      const duplicate = engine.finalize(read('b'), placeholders[2]);
      const result = { output: 'text' };
      await engine.finalize(read('a', { path: 'rewritten by a hook' }), result);
      assert.equal(await duplicate, result);
    });

    test('the next step releases a duplicate whose original never came', async () => {
      const engine = start();
      await engine.beginStep();
      engine.check(read('a'));
      const duplicate = engine.finalize(read('b'), engine.check(read('b')));
      await engine.beginStep();
      const { output, isError } = await duplicate;
      assert.match(output, /never returned a result/);
      assert.equal(isError, true);
    });

    test('rejected calls count, and malformed ones are told apart by their text', async () => {
      const rejected = async (raws) => {
        const [engine, results] = [start(), []];
        for (const raw of raws) {
          await engine.beginStep();
          results.push(await engine.finalize({ ...read('a', {}), raw }, { output: 'bad', isError: true }));
          await engine.endStep();
        }
        return reminded(results);
      };
      assert.equal(await rejected(['{"a', '{"a', '{"a']), '..R');
      assert.equal(await rejected(['{"a', '{"b', '{"c']), '...');
      assert.equal(await rejected(['{ }', '', null]), '..R');
    });

    const cyclic = {};
    cyclic.self = cyclic;
    const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
    const instance = (fields) => Object.assign(new (class {})(), fields);
    for (const [title, first, second, isDuplicate] of [
      ['keys in another order', { a: 1, b: 2 }, { b: 2, a: 1 }, true],
      ['class instances in another order', instance({ a: 1, b: 2 }), instance({ b: 2, a: 1 }), true],
      ['a toJSON result in another order', { toJSON: () => ({ b: 2, a: 1 }) }, { a: 1, b: 2 }, true],
      ['different __proto__ keys', JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":2}'), false],
      ['different Maps', new Map([[1, 2]]), new Map([[1, 3]]), false],
      ['different Sets', new Set([1]), new Set([2]), false],
      ['different bytes', Uint8Array.of(1).buffer, Uint8Array.of(2).buffer, false],
      ['equal BigInts', { n: 1n }, { n: 1n }, true],
      ['cyclic arguments', cyclic, cyclic, false],
      ['a depth of 256', nested(256), nested(256), true],
      ['a depth of 257', nested(257), nested(257), false],
      ['over a million values', Array(1_000_000).fill(0), Array(1_000_000).fill(0), false],
    ]) {
      test(`${title}: ${isDuplicate ? 'one call' : 'two calls'}`, async () => {
        const engine = start();
        await engine.beginStep();
        engine.check(read('a', first));
        assert.equal(engine.check(read('b', second)) !== null, isDuplicate);
      });
    }

    test('policy "progress" sees a cycle, and reads again after a write', async () => {
      const [engine, results] = [start({ policy: 'progress' }), []];
      for (const path of 'ababab') results.push(...(await step(engine, [read('a', { path })])));
      assert.equal(reminded(results), '....RR');
      await engine.beginStep();
      assert.deepEqual([read('a'), write, read('b')].map(engine.check), [null, null, null]);
    });

    test('refuseRepeats answers a repeat with an error, which still counts', async () => {
      const results = await repeat(start({ refuseRepeats: 3 }), 12, read('a'));
      assert.equal(results[1].output, 'same');
      assert.match(results[2].output, /^This call was not run.*<system-reminder>/s);
      assert.deepEqual([results[2].isError, results[11].stopTurn], [true, true]);
    });

    test('takes reminders with their tags, thresholds and onEvent', async () => {
      const types = [];
      const reminders = [1, 2, 3].map((n) => `\n\n<system-reminder>\n${n}: {count}\n</system-reminder>`);
      const engine = start({
        reminders,
        thresholds: { remind: [2, 3, 4], stop: 4 },
        onEvent: ({ type }) => types.push(type),
      });
      await step(engine, [read('a'), read('b')]);
      const [{ output }] = await step(engine, [read('c')]);
      assert.equal(output, `same${reminders[1].replace('{count}', 3)}`);
      assert.deepEqual(types, ['reuse', 'repeat']);
    });

    test('a misspelt option is refused', () => {
      assert.throws(() => start({ reminder: [] }), TurnGuardError);
    });
  });
}

test('v1 has the constants that the host tests import', () => {
  assert.deepEqual(thresholds, {
    REPEAT_REMINDER_1_START: 3,
    REPEAT_REMINDER_2_START: 5,
    REPEAT_REMINDER_3_START: 8,
    REPEAT_FORCE_STOP_STREAK: 12,
  });
});

test('v1 passes on the result of an unknown call, and a result that is missing', async () => {
  const deduper = new v1.ToolCallDeduplicator();
  const result = { output: 'text' };
  assert.equal(await deduper.finalizeResult('unknown', 'Read', {}, result), result);
  for (const id of 'ab') deduper.checkSameStep(id, 'Read', {});
  for (const id of 'ab') assert.equal(await deduper.finalizeResult(id, 'Read', {}, undefined), undefined);
});

test('v2 reports each kind of duplicate, and lets the hooks after its own run', async () => {
  const engine = driveV2(v2);
  await step(engine, [read('a', { b: 1, a: 2 })]);
  assert.deepEqual(engine.continued, ['toolDedupe begin', 'toolDedupe executed', 'toolDedupe finish']);
  await engine.beginStep({ traceId: 't' });
  for (const id of 'bc') engine.check(read(id, { b: 1, a: 2 }));

  const args_hash = createHash('sha256').update('{"a":2,"b":1}').digest('hex').slice(0, 8);
  const common = { turn_id: 0, step_no: 2, tool_name: 'Read', args_hash, trace_id: 't' };
  const reported = (id, kind) => [
    ['recordDupType', id, kind],
    ['tool_call_dedup_detected', { ...common, tool_call_id: id, dup_type: kind }],
  ];
  assert.deepEqual(engine.events, [...reported('b', 'cross_step'), ...reported('c', 'same_step')]);
});

test('an option that has no meaning in the host is refused by name', () => {
  for (const [name, value] of Object.entries({ observe: true, maxContextTokens: 100_000 })) {
    const error = { code: 'invalid_option', message: new RegExp(`^${name} must be left out`) };
    assert.throws(() => driveV1(v1, { [name]: value }), error);
    assert.throws(() => driveV2(v2, { [name]: value }), error);
  }
});

// Feeds the host's code and the drop-ins the same seeded random turns.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import * as v2 from 'turnguard/agent-core-v2';
import * as v1 from 'turnguard/tool-dedup';
import { budgetToolResultForModel } from 'turnguard/tool-result-budget';
import { driveV1, driveV2 } from '../node/agent-core/engines.mjs';
import { tempDir } from '../node/support.mjs';
import { loadHost, loadHostV2 } from './host.mjs';
import { Random, randomTurn } from './random-turns.mjs';

const TURNS = 3000;
const host = loadHost();

// With the host's own wording, results must be equal to the letter.
const { REMINDER_TEXT_1, makeReminderText2, REMINDER_TEXT_3 } = host.__testing;
const reminders = [REMINDER_TEXT_1, makeReminderText2(0).replace('0', '{count}'), REMINDER_TEXT_3];
const isLost = (result) =>
  result.isError && /original result was lost|never returned a result/.test(result.output);

/** All that an engine's caller can see, with the step in which each result arrived. */
async function play(engine, turn) {
  const seen = [];
  const settle = () => new Promise(setImmediate);
  engine.beginTurn();
  for (const { trace, actions, endings } of turn) {
    await engine.beginStep(trace);
    const [placeholders, arrived] = [new Map(), {}];
    for (const [at, { call, result }] of actions.entries()) {
      if (!result) {
        placeholders.set(call, engine.check(call));
        continue;
      }
      engine.finalize(call, placeholders.get(call) ?? result).then((done) => {
        arrived[at] = { step: seen.length, done: isLost(done) ? 'lost' : done, same: done === result };
      });
    }
    await settle();
    for (let n = 0; n < endings; n++) await engine.endStep();
    seen.push({ placeholders: [...placeholders.values()], arrived });
  }
  await engine.beginStep();
  await settle();
  const events = engine.events.splice(0);
  // Results that arrive together may do so in any order.
  const stops = events.filter(([name]) => name === 'stopTurn');
  return { seen, events: events.filter((event) => !stops.includes(event)), stops: stops.map(String).sort() };
}

for (const [name, theirs, ours] of [
  ['v1', driveV1(host), driveV1(v1, { reminders })],
  ['v2', driveV2(loadHostV2()), driveV2(v2, { reminders })],
]) {
  test(`${name} gives the host's results and events in ${TURNS} random turns`, async () => {
    const reached = new Set();
    for (let seed = 1; seed <= TURNS; seed++) {
      const turn = randomTurn(new Random(seed));
      const wanted = await play(theirs, turn);
      assert.deepEqual({ seed, ...(await play(ours, turn)) }, { seed, ...wanted });
      for (const [, event] of wanted.events) reached.add(event.action ?? event.dup_type);
      for (const { arrived } of wanted.seen) {
        if (Object.values(arrived).some(({ done }) => done === 'lost')) reached.add('lost');
      }
    }
    const kinds = [
      'none',
      'r1',
      'r2',
      'r3',
      'stop',
      'lost',
      ...(name === 'v2' ? ['same_step', 'cross_step'] : []),
    ];
    for (const kind of kinds) assert.ok(reached.has(kind), `no turn reached ${kind}`);
  });
}

test('the budget saves what the host saves, under the same header', async (t) => {
  const homedir = tempDir(t);
  async function outcome(budget, result) {
    const done = await budget({ homedir, toolName: 'Bash', toolCallId: 'call', result });
    if (done === result) return 'unchanged';
    const header = done.output.match(/^(tool_name|tool_call_id|output_size_chars|output_size_bytes): .*$/gm);
    const file = fs.readFileSync(done.output.match(/^output_path: (.*)$/m)[1]);
    return { ...done, output: header, file: file.toString('latin1') };
  }

  let saved = 0;
  for (let seed = 1; seed <= 300; seed++) {
    const random = new Random(seed);
    const length = random.pick([10, 49_999, 50_000, 50_001, 70_000]);
    const text = ''.padEnd(length, random.pick(['x', 'line\r\n', 'é中', '😀', 'a\ud800', '\0']));
    const cut = random.below(length);
    const parts = [text.slice(0, cut), text.slice(cut)].map((it) => ({ type: 'text', text: it }));
    const result = {
      output: random.pick([text, text, parts, [...parts, { type: random.pick(['image_url', 'think']) }]]),
      ...random.pick([{}, { isError: true }, { truncated: true }, { truncated: false, stopTurn: true }]),
    };
    const wanted = await outcome(host.budgetToolResultForModel, result);
    assert.deepEqual(await outcome(budgetToolResultForModel, result), wanted, `seed ${seed}`);
    if (wanted !== 'unchanged') saved += 1;
  }
  assert.ok(saved > 30, `only ${saved} results were saved`);
});

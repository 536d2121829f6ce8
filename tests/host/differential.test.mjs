// Feeds the host's code and the drop-ins the same seeded random turns.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import * as v2 from 'turnguard/agent-core-v2';
import * as v1 from 'turnguard/tool-dedup';
import { budgetToolResultForModel } from 'turnguard/tool-result-budget';
import { driveCurrent, driveV1, driveV2 } from '../node/agent-core/engines.mjs';
import { tempDir } from '../node/support.mjs';
import { beforeRelease } from './cli.mjs';
import { loadHost, loadHostTruncation, loadHostV2 } from './host.mjs';
import { Random, randomTurn } from './random-turns.mjs';

const TURNS = beforeRelease.skip ? 600 : 3000;
const host = loadHost();

// With the host's own wording, results must be equal to the letter.
const { REMINDER_TEXT_1, makeReminderText2, REMINDER_TEXT_3 } = host.__testing;
const reminders = [REMINDER_TEXT_1, makeReminderText2(0).replace('0', '{count}'), REMINDER_TEXT_3];
const isLost = (result) =>
  result.isError && /original result was lost|never returned a result/.test(result.output);

/** Without the texts that cannot be replaced, and the `spill: undefined` that 2.1.0 adds. */
function comparable(result) {
  if (!result) return result;
  if (isLost(result)) return 'lost';
  const { spill, ...rest } = result;
  return {
    ...rest,
    ...(spill && { spill }),
    ...(/repeat breaker/.test(result.output) && { output: 'refused' }),
  };
}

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
        arrived[at] = { step: seen.length, done: comparable(done), same: done === result };
      });
    }
    await settle();
    for (let n = 0; n < endings; n++) await engine.endStep();
    seen.push({ placeholders: [...placeholders.values()].map(comparable), arrived });
  }
  await engine.beginStep();
  await settle();
  const events = engine.events.splice(0);
  // Results that arrive together may do so in any order.
  const stops = events.filter(([name]) => name === 'stopTurn');
  return { seen, events: events.filter((event) => !stops.includes(event)), stops: stops.map(String).sort() };
}

const LADDER = ['none', 'r1', 'r2', 'r3', 'stop'];
const DUPLICATES = ['same_step', 'cross_step'];
const SPILLS = [{}, { spill: {} }, { spill: { suffix: 'task_id: 1', totalChars: 9 } }];
const current = (setUp) => [
  driveCurrent(loadHostV2('2.1.0'), setUp),
  driveCurrent(v2, { reminders, ...setUp }),
];

for (const [name, [theirs, ours], kinds, extras] of [
  ['v1', [driveV1(host), driveV1(v1, { reminders })], LADDER],
  ['v2', [driveV2(loadHostV2('0.38.0')), driveV2(v2, { reminders })], [...LADDER, ...DUPLICATES]],
  [
    '2.1.0',
    current({ grants: (trace) => trace !== undefined }),
    [...LADDER, ...DUPLICATES, 'text', 'vetoed', 'tool_call_turn_repeat'],
    SPILLS,
  ],
  ['2.1.0 with its breaker off', current({ env: { KIMI_CODE_REPEAT_BREAKER: ' Off ' } }), DUPLICATES, SPILLS],
]) {
  test(`${name} gives the host's results and events in ${TURNS} random turns`, async () => {
    const reached = new Set();
    for (let seed = 1; seed <= TURNS; seed++) {
      const turn = randomTurn(new Random(seed), extras);
      const wanted = await play(theirs, turn);
      assert.deepEqual({ seed, ...(await play(ours, turn)) }, { seed, ...wanted });
      for (const [type, event] of wanted.events)
        reached.add(event.action ?? event.dup_type ?? event.outcome ?? type);
      for (const { arrived } of wanted.seen) {
        if (Object.values(arrived).some(({ done }) => done === 'lost')) reached.add('lost');
      }
    }
    for (const kind of [...kinds, 'lost']) assert.ok(reached.has(kind), `no turn reached ${kind}`);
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
    let wanted = await outcome(host.budgetToolResultForModel, result);
    // The host runs text parts together. We save each from a new line.
    const [first, second] = parts.map((part) => part.text);
    if (wanted !== 'unchanged' && result.output === parts && /[^\n]$/.test(first) && second[0] !== '\n') {
      wanted = await outcome(host.budgetToolResultForModel, { ...result, output: `${first}\n${second}` });
    }
    assert.deepEqual(await outcome(budgetToolResultForModel, result), wanted, `seed ${seed}`);
    if (wanted !== 'unchanged') saved += 1;
  }
  assert.ok(saved > 30, `only ${saved} results were saved`);
});

test('2.1.0 and the drop-in cut the same results, and leave the model the same things', async (t) => {
  const hostTruncate = loadHostTruncation();
  const folder = tempDir(t);
  const toolsFile = `${folder}/task.log`;
  fs.writeFileSync(toolsFile, 'what the tool saved');

  async function outcome(truncate, input) {
    const done = await truncate({ toolName: 'Bash', toolCallId: 'call', ...input });
    if (done === input.result) return 'unchanged';
    const parts = typeof done.output === 'string' ? [{ text: done.output }] : done.output;
    const text = parts.flatMap((part) => part.text ?? []).join('\n');
    const media = parts.filter((part) => !('text' in part));
    const file = text.match(/^output_path: (.*)$/m)?.[1];
    const output = {
      media,
      file: file && fs.readFileSync(file, 'utf8'),
      everyLine: text.includes('\n[Per-line truncation occurred;') && text.includes('THE MIDDLE'),
      isPreview: text.startsWith('Tool output exceeded ') && text.length < 12_000,
      suffix: text.endsWith('\ntask_id: 7'),
    };
    return { ...done, output };
  }

  const [lines, longLine] = ['a line\r\n'.repeat(4000), `${'é'.repeat(40_000)}\n`];
  const texts = [lines + lines, `${longLine}THE MIDDLE\n${longLine}`, 'x'.repeat(50_000)];
  const image = { type: 'image_url', imageUrl: { url: 'data:,' } };
  const outputs = texts.flatMap((text) => [text, [{ type: 'text', text }, image]]);
  const spill = { outputPath: toolsFile, totalChars: 20_000_000, suffix: 'task_id: 7' };
  const marks = [
    {},
    { truncated: true, isError: true },
    { spillExempt: true },
    { spill },
    { spill: { suffix: spill.suffix } },
  ];
  for (const outputDir of [folder, `${toolsFile}/no-folder`]) {
    for (const [which, output] of outputs.entries()) {
      for (const mark of marks) {
        const input = { outputDir, result: { output, spill: undefined, spillExempt: undefined, ...mark } };
        const wanted = await outcome(hostTruncate, input);
        const about = { outputDir, which, mark };
        assert.deepEqual([about, await outcome(v2.truncateForModel, input)], [about, wanted]);
      }
    }
  }
});

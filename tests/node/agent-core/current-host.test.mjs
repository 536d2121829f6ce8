// What the v2 entry point does in a host that has the repeat breaker and spills, as 2.1.0 does.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import * as v2 from 'turnguard/agent-core-v2';
import { __testing } from 'turnguard/tool-dedup';
import { tempDir } from '../support.mjs';
import { driveCurrent, driveV2, repeat, step } from './engines.mjs';

const CALL = { id: 'call', name: 'Bash', args: { command: 'make' } };
const OTHER = { id: 'other', name: 'Read', args: {} };
const named = (engine, name) => engine.events.filter(([type]) => type === name).map(([, fields]) => fields);

describe('the repeat breaker', () => {
  for (const policy of ['consecutive', 'progress']) {
    test(`${policy}: a stop names its reason, and gets one step in which no call runs`, async () => {
      const engine = driveCurrent(v2, { policy });
      const stop = (await repeat(engine, 12, CALL)).at(-1);
      assert.deepEqual([stop.stopTurn, stop.stopTurnReason], [true, 'repeat_breaker']);
      const [{ output, ...marks }] = await step(engine, [OTHER]);
      assert.match(output, /^This call was not run.*plain text/);
      assert.deepEqual(marks, { isError: true, stopTurn: true, stopTurnReason: 'repeat_breaker' });
      assert.deepEqual(named(engine, 'tool_call_repeat_handoff'), [{ turn_id: 0, outcome: 'vetoed' }]);

      await repeat(engine, 13, OTHER);
      assert.deepEqual(named(engine, 'notify'), [true]);
    });
  }

  test("a tool's own stop is not the breaker's", async () => {
    const engine = driveCurrent(v2);
    const result = { output: 'done', stopTurn: true };
    assert.deepEqual(await step(engine, [CALL], result), [result]);
    assert.deepEqual(named(engine, 'notify'), []);
  });

  for (const [value, isOff] of [
    ['0', true],
    ['FALSE\r', true],
    [' no', true],
    ['1', false],
    ['', false],
    ['never', false],
  ]) {
    test(`KIMI_CODE_REPEAT_BREAKER=${JSON.stringify(value)} leaves it ${isOff ? 'off' : 'on'}`, async () => {
      const env = { KIMI_CODE_REPEAT_BREAKER: value };
      const results = await repeat(driveCurrent(v2, { env, policy: 'progress', refuseRepeats: 4 }), 30, CALL);
      assert.equal(
        results.every(({ output, stopTurn }) => output === 'same' && !stopTurn),
        isOff,
      );
    });
  }

  test("without `bootstrap` the switch is the process's, which 0.38.0 does not read", async (t) => {
    process.env.KIMI_CODE_REPEAT_BREAKER = '0';
    t.after(() => delete process.env.KIMI_CODE_REPEAT_BREAKER);
    const stops = async (engine) => (await repeat(engine, 12, CALL)).at(-1).stopTurn;
    assert.equal(await stops(driveCurrent(v2, { bootstrap: undefined })), undefined);
    assert.equal(await stops(driveV2(v2)), true);
  });
});

describe('a result that is too long', () => {
  const LOG = `${'a line of the log\n'.repeat(5000)}THE END`;
  const REMINDER = __testing.REMINDER_TEXT_1;

  /** The third result of a loop, rebuilt as the executor does, and then cut. */
  async function third(t, result) {
    const [outputDir, toolCallId] = [tempDir(t), t.name];
    const deduped = (await repeat(driveCurrent(v2), 3, { ...CALL, id: toolCallId }, result)).at(-1);
    const rebuilt = { spill: undefined, spillExempt: undefined, ...deduped };
    const done = await v2.truncateForModel({ toolName: 'Bash', toolCallId, result: rebuilt, outputDir });
    const files = fs.readdirSync(outputDir).map((name) => fs.readFileSync(`${outputDir}/${name}`, 'utf8'));
    return { ...done, files };
  }

  test("points at the tool's own file, then gives its suffix and one reminder", async (t) => {
    const spill = { outputPath: '/tasks/7/output.log', totalChars: LOG.length, suffix: 'task_id: 7' };
    const { output, ...rest } = await third(t, { output: LOG, spill });
    assert.match(output, /^Tool output exceeded.*^output_path: \/tasks\/7\/output\.log$/ms);
    assert.ok(output.endsWith(`THE END\n\ntask_id: 7${REMINDER}`));
    assert.deepEqual(rest, { spillExempt: undefined, truncated: true, files: [] });
  });

  for (const [outputPath, wanted] of [
    ['/tasks/7/output.log', 'The file has them all.'],
    [undefined, 'The rest is lost.'],
  ]) {
    test(`says so when the text is only the start: ${wanted}`, async (t) => {
      const { output } = await third(t, { output: LOG, spill: { outputPath, totalChars: 20_000_000 } });
      assert.ok(
        output.includes(
          `printed 20000000 characters, and the above is from the first ${LOG.length}. ${wanted}`,
        ),
      );
    });
  }

  test('keeps its image, and is saved without its reminder', async (t) => {
    const image = { type: 'image_url', imageUrl: { url: 'data:,' } };
    const { output, files } = await third(t, { output: [{ type: 'text', text: LOG }, image] });
    assert.ok(output[0].text.length < 12_000 && output[0].text.endsWith(REMINDER));
    assert.deepEqual([output.slice(1), files], [[image], [LOG]]);
  });

  test('passes whole, with its reminder, if it is exempt', async (t) => {
    const { output, files } = await third(t, { output: LOG, spillExempt: true });
    assert.deepEqual([output, files], [LOG + REMINDER, []]);
  });

  test('keeps every line if only long ones are in the way, and splits no character', async (t) => {
    const text = `first\r\na${'😀'.repeat(30_000)}\r\nlast`;
    const { output, files } = await third(t, { output: text });
    assert.ok(output.startsWith(`first\r\na${'😀'.repeat(999)}[... line cut]\r\nlast\n[Per-line truncation`));
    assert.deepEqual([output.endsWith(REMINDER), files], [true, [text]]);
  });

  test('shows both ends of a single long line', async (t) => {
    const { output } = await third(t, { output: `${'word '.repeat(20_000)}THE END\n` });
    assert.match(output, /^Tool output exceeded.*THE END/s);
  });
});

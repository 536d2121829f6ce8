import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import * as v2 from 'turnguard/agent-core-v2';
import * as v1 from 'turnguard/tool-dedup';
import { budgetToolResultForModel } from 'turnguard/tool-result-budget';
import { tempDir } from '../support.mjs';
import { driveV1, driveV2, repeat } from './engines.mjs';

const REMINDER = v1.__testing.REMINDER_TEXT_1.trim();
const LOG = `${'a line of the log\n'.repeat(5000)}THE END`;
const savedText = ({ output }) => fs.readFileSync(output.match(/^output_path: (.*)$/m)[1], 'utf8');

const ENGINES = {
  v1: {
    start: (options) => driveV1(v1, options),
    budget: (homedir, input) => budgetToolResultForModel({ homedir, ...input }),
    marks: {},
  },
  v2: {
    start: (options) => driveV2(v2, options),
    budget: (home, input) => v2.truncateForModel({ outputDir: home && `${home}/tool-results`, ...input }),
    marks: { truncated: true },
  },
};

for (const [name, { start, budget, marks }] of Object.entries(ENGINES)) {
  /** A home folder, and the two steps for calls with an id that no other test has. */
  function setUp(t) {
    const [home, id] = [tempDir(t), `${name} ${t.name}`];
    return {
      home,
      files: () => fs.readdirSync(path.join(home, 'tool-results')),
      shorten: (result) => budget(home, { toolName: 'Read', toolCallId: id, result }),
      nth: async (count, output, { file = 'a.log', ...options } = {}) =>
        (await repeat(start(options), count, { id, name: 'Read', args: { path: file } }, { output })).at(-1),
    };
  }

  describe(`${name} budget`, () => {
    test('saves text of over 50,000 characters, and previews both its ends', async (t) => {
      const { shorten, files } = setUp(t);
      const { output, ...rest } = await shorten(Object.freeze({ output: LOG, isError: true, note: 'kept' }));
      assert.match(output, /^Tool output exceeded 50000 characters.*THE END/s);
      assert.deepEqual(rest, { isError: true, note: 'kept', ...marks });
      assert.equal(savedText({ output }), LOG);
      assert.equal(files().length, 1);
    });

    test('joins text parts, saves equal text once, and deletes nothing', async (t) => {
      const { home, shorten, files } = setUp(t);
      fs.mkdirSync(path.join(home, 'tool-results'));
      fs.writeFileSync(path.join(home, 'tool-results/older.txt'), 'from the host');
      const parts = [LOG.slice(0, 18), LOG.slice(18)].map((text) => ({ type: 'text', text }));
      for (const output of [parts, LOG]) assert.equal(savedText(await shorten({ output })), LOG);
      assert.equal(files().length, 2);
    });

    test('a text part that ends inside a line is saved apart from the next', async (t) => {
      const output = ['7919', LOG].map((text) => ({ type: 'text', text }));
      assert.equal(savedText(await setUp(t).shorten({ output })), `7919\n${LOG}`);
    });

    test('leaves a result alone wherever the host does', async (t) => {
      const { home, shorten } = setUp(t);
      const withImage = [{ type: 'text', text: LOG }, { type: 'image_url' }];
      for (const result of [
        { output: 'x'.repeat(50_000) },
        { output: LOG, truncated: true },
        { output: withImage },
      ]) {
        assert.equal(await shorten(result), result);
      }
      const input = { toolName: 'Read', toolCallId: 'a', result: { output: LOG } };
      assert.equal(await budget(undefined, input), input.result);
      fs.writeFileSync(path.join(home, 'a file'), '');
      assert.equal(await budget(path.join(home, 'a file'), input), input.result);
    });

    test('keeps the reminder out of the file and in the preview of a rebuilt result', async (t) => {
      const { shorten, nth } = setUp(t);
      const done = await shorten({ ...(await nth(3, LOG)) });
      assert.ok(done.output.startsWith(`${REMINDER}\n\nTool output exceeded`));
      assert.match(done.output, /Read\(\{"path":"a\.log"/);
      assert.equal(savedText(done), LOG);
    });

    test('does not save text that only the reminder makes too long', async (t) => {
      const { shorten, nth } = setUp(t);
      const result = { ...(await nth(3, 'x'.repeat(50_000))) };
      assert.equal(await shorten(result), result);
    });

    test("a tool's own text that looks like a reminder is saved with the rest", async (t) => {
      const { shorten, nth } = setUp(t);
      const { output } = await nth(3, LOG);
      assert.equal(savedText(await shorten({ ...(await nth(1, output)) })), output);
    });

    test('agents with one call id keep their own reminders and arguments', async (t) => {
      const { shorten, nth } = setUp(t);
      const [looping, other] = [await nth(3, LOG), await nth(1, `other ${LOG}`, { file: 'b.log' })];
      assert.doesNotMatch((await shorten({ ...other })).output, /<system-reminder>|"a\.log"/);
      assert.match((await shorten({ ...looping })).output, /<system-reminder>.*"a\.log"/s);
    });

    test("agents with one call id and one text never get each other's arguments", async (t) => {
      const { shorten, nth } = setUp(t);
      const [first, second] = [await nth(3, LOG), await nth(3, LOG, { file: 'b.log' })];
      assert.match((await shorten(second)).output, /"b\.log"/);
      const third = await nth(3, LOG, { file: 'c.log' });
      for (const result of [third, first]) {
        const done = await shorten({ ...result });
        assert.ok(done.output.startsWith(REMINDER));
        assert.doesNotMatch(done.output, /"[abc]\.log"/);
        assert.equal(savedText(done), LOG);
      }
    });

    test('a long read of a saved file is not saved again', async (t) => {
      const { shorten, nth, files } = setUp(t);
      const file = (await shorten({ output: LOG })).output.match(/^output_path: (.*)$/m)[1];
      const { output } = await shorten({ ...(await nth(1, `1\t${LOG}`, { file })) });
      assert.ok(output.length <= 50_000 && output.includes(file));
      assert.equal(files().length, 1);
    });

    test("saves in the deduplicator's store", async (t) => {
      const { shorten, nth, files } = setUp(t);
      const { output } = await shorten({
        ...(await nth(1, LOG, { store: (_name, text) => `kept:${text.length}` })),
      });
      assert.match(output, new RegExp(`^output_path: kept:${LOG.length}$`, 'm'));
      assert.throws(files, { code: 'ENOENT' });
    });

    test("follows the deduplicator's options", async (t) => {
      const { shorten, nth } = setUp(t);
      const options = { maxChars: 5000, reminderPlacement: 'append' };
      const done = await shorten({ ...(await nth(3, LOG.slice(0, 5001), options)) });
      assert.match(done.output, /^Tool output exceeded 5000 characters/);
      assert.ok(done.output.endsWith(REMINDER));
    });
  });
}

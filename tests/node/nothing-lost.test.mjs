// Outputs that look as if they were saved already, or that the quota would push out.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { finalizeToolResult, runSavedOutputTool, TurnGuard } from 'turnguard';
import { tempDir } from './support.mjs';

const rows = (word) => Array.from({ length: 6_000 }, (_, n) => `${word} row ${n}\n`).join('');
const save = (result, more) => finalizeToolResult({ toolName: 'sh', toolCallId: 'c', result, ...more });

test('a new output is saved, though its call mentions a saved file', async (t) => {
  const outputDir = tempDir(t);
  const { saved } = await save(rows('read'), { outputDir });
  const next = await save(rows('imported'), {
    outputDir,
    args: { command: `python import.py ${saved.path}` },
  });
  assert.equal(fs.readFileSync(next.saved.path, 'utf8'), rows('imported'));
});

test("one store's path does not swallow another's output", async () => {
  const stored = [];
  await save(rows('first'), { store: () => '42' });
  await save(rows('second'), { store: (_, text) => `${stored.push(text)}`, args: { path: '42' } });
  assert.deepEqual(stored, [rows('second')]);
});

test('a step larger than the quota hands out no path to a file that it has deleted', async (t) => {
  const guard = new TurnGuard({ outputDir: tempDir(t), maxSavedBytes: 150_000 });
  const calls = ['a', 'b', 'c', 'd'].map((id) => ({ id, name: id, args: {} }));
  const { results } = await guard.runStep(calls, ({ id }) => rows(id));
  const kinds = results.map(({ saved, saveError }) => (saved ? fs.existsSync(saved.path) : typeof saveError));
  assert.deepEqual(kinds.sort(), ['string', 'string', true, true]);
});

test('a page, with the call for the next, has at most 40,000 characters', async (t) => {
  const outputDir = tempDir(t);
  for (const output of [rows('a'), 'x'.repeat(90_000), `${'x'.repeat(39_990)}\n`.repeat(2)]) {
    const { path } = (await save(output, { outputDir })).saved;
    const { length } = await runSavedOutputTool({ path }, { outputDir });
    assert.ok(length > 30_000 && length <= 40_000, `${length}`);
  }
});

test('a pattern that would be slow is not run as one, and the answer says so', async (t) => {
  const outputDir = tempDir(t);
  const { path } = (await save('ab'.repeat(90_000), { outputDir })).saved;
  const answer = await runSavedOutputTool({ path, pattern: '(?:[ab]{0,100}a){0,100}c' }, { outputDir });
  assert.match(answer, /searched as plain text/);
});

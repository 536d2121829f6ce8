// What users stored with a release opens whole. The data is in tests/released.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { finalizeToolResult, readSavedOutput, TurnGuard } from 'turnguard';
import { tempDir } from '../support.mjs';

const released = new URL('../../released/', import.meta.url);
const turns = ['0.1.0', '0.2.0'].flatMap((release) =>
  JSON.parse(fs.readFileSync(new URL(`snapshots-${release}.json`, released), 'utf8')).map((turn) => ({
    ...turn,
    release,
  })),
);

const reverseKeys = (_key, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;

const spellings = {
  'as it was written': (snapshot) => snapshot,
  'reordered and indented': (snapshot) => JSON.stringify(JSON.parse(snapshot), reverseKeys, 2),
  'restored and stored again': (snapshot, options) => TurnGuard.restore(snapshot, options).snapshot(),
};

for (const [spelling, respell] of Object.entries(spellings)) {
  for (const { release, name, options, snapshot, next, expect } of turns) {
    test(`a snapshot of ${release} goes on, ${spelling}: ${name}`, async () => {
      const guard = TurnGuard.restore(respell(snapshot, options), options);
      const { stopped } = guard;
      const { result, ...call } = next;
      const { results, stopTurn } = await guard.runStep([call], () => result);
      const { level, count, pattern } = results[0].reminder ?? {};
      assert.deepEqual({ stopped, stopTurn, ...(level ? { level, count, pattern } : { level: 0 }) }, expect);
    });
  }
}

test('a released snapshot whose count was edited is refused', () => {
  const { snapshot } = turns.find(({ name }) => name === 'one call, in mid-loop');
  const edited = snapshot.replace('"steps":4', '"steps":1');
  assert.throws(() => TurnGuard.restore(edited), { code: 'invalid_snapshot' });
});

test('a file that a release saved is read, and the same text gets its name', async (t) => {
  const outputDir = tempDir(t);
  fs.cpSync(new URL('saved', released), outputDir, { recursive: true });
  const [name] = fs.readdirSync(outputDir);
  const file = path.join(outputDir, name);
  assert.match(await readSavedOutput({ path: file, outputDir, lineOffset: -1 }), /^200\tline 200 é😀\n/);

  const request = { toolName: 'Bash', toolCallId: 'c', maxChars: 1_000, outputDir };
  const { saved } = await finalizeToolResult({ ...request, result: fs.readFileSync(file, 'utf8') });
  assert.equal(saved.path, file);
});

// Runs tests/golden. Each module in ./golden exports the ops that it implements.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { TurnGuardError } from 'turnguard';
import { only, tempDir } from './support.mjs';

const goldens = new URL('../golden/', import.meta.url);
const ops = {};
for (const file of fs.readdirSync(new URL('golden', import.meta.url))) {
  Object.assign(ops, await import(`./golden/${file}`));
}

function expand(value, dir) {
  if (typeof value === 'string') {
    const folder = dir + path.sep;
    return value.replaceAll('<dir>', folder).replaceAll('<jsondir>', folder.replaceAll('\\', '\\\\'));
  }
  if (Array.isArray(value)) return value.map((item) => expand(item, dir));
  if (value === null || typeof value !== 'object') return value;
  if ('$repeat' in value) return expand(value.$repeat[0], dir).repeat(value.$repeat[1]);
  if ('$join' in value) return expand(value.$join, dir).join('');
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, expand(member, dir)]));
}

const files = fs.readdirSync(goldens).filter((file) => file.endsWith('.json'));
test('there are golden files', () => assert.ok(files.length > 0));

for (const file of files) {
  describe(file, () => {
    const suite = JSON.parse(fs.readFileSync(new URL(file, goldens), 'utf8'));
    const { op, cases } = only(suite, 'about', 'op', 'cases');
    assert.ok(cases.length > 0 && op in ops, `${file} has no cases, or an unknown op`);
    for (const written of cases) {
      test(written.name, async (t) => {
        const dir = tempDir(t);
        const { input, expect, error } = only(expand(written, dir), 'name', 'input', 'expect', 'error');
        const run = async () => ops[op](input, dir);
        if (error)
          await assert.rejects(run, { name: TurnGuardError.name, ...only(error, 'code', 'message') });
        else assert.deepEqual(await run(), expect);
      });
    }
  });
}

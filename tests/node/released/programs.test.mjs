// The programs that the last release showed its users still run. They are in tests/released/programs.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ANSWER } from '../../servers/model-server.mjs';
import { assertPrints } from '../examples-in-docs.mjs';
import { tempDir } from '../support.mjs';

const programs = fileURLToPath(new URL('../../released/programs', import.meta.url));

/** The figures that a program says it prints, and that are meant to be others now. */
const CHANGED = { 'manual/long-turns-2.mjs': ['// 125', '// 129'] };

function run(t, name, ...args) {
  const file = path.join(programs, name);
  const code = fs.readFileSync(file, 'utf8');
  const expected = name in CHANGED ? code.replace(...CHANGED[name]) : code;
  return assertPrints(t, expected, process.execPath, [file, ...args], {});
}

describe("the last release's manual", { concurrency: 2 }, () => {
  const names = fs.readdirSync(path.join(programs, 'manual')).filter((name) => name.endsWith('.mjs'));
  test('has programs', () => assert.ok(names.length > 5));
  for (const name of names) {
    test(name, async (t) => {
      const printed = await run(t, `manual/${name}`);
      if (name.startsWith('README') && printed) assert.ok(printed.includes(ANSWER), printed);
    });
  }
});

describe("the last release's examples", { concurrency: 2 }, () => {
  test('ai-sdk.mjs', async (t) => assert.match(await run(t, 'examples/ai-sdk.mjs'), /^Found: .*disk full$/m));

  test('demo.mjs', async (t) => {
    assert.match(await run(t, 'examples/demo.mjs'), /step 12: stopped.*no space left.*answered\n$/s);
  });

  test('replay.mjs', async (t) => {
    const step = (_, n) => [
      { role: 'assistant', tool_calls: [{ id: `c${n}`, function: { name: 'read', arguments: '{}' } }] },
      { role: 'tool', tool_call_id: `c${n}`, content: 'nothing new' },
    ];
    const messages = [{ role: 'user', content: 'go' }, ...Array.from({ length: 20 }, step).flat()];
    const tools = [{ type: 'function', function: { name: 'read' } }];
    const log = path.join(tempDir(t), 'requests.jsonl');
    fs.writeFileSync(log, JSON.stringify({ model: 'm', tools, messages }));
    assert.match(await run(t, 'examples/replay.mjs', log), /^loops stopped: 1, steps saved: 8,/m);
  });
});

// Work that leaves the main thread, and panics.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { finalizeToolResult } from 'turnguard';
import { runScript, tempDir } from './support.mjs';

const binding = new URL('../../bindings-node/', import.meta.url);

test('large results leave threads for a small one, and for file access', async (t) => {
  const order = [];
  const outputDir = tempDir(t);
  const save = (result) =>
    finalizeToolResult({ toolName: 't', toolCallId: '', result, outputDir, maxChars: 9 });
  const large = Array.from({ length: 6 }, (_, n) => `line ${n} of a long log\n`.repeat(200_000));
  const saving = large.map((text) => save(text).then(() => order.push('large')));
  await save('a small result').then(() => order.push('small'));
  await fs.promises.stat(outputDir).then(() => order.push('file'));
  await Promise.all(saving);
  // If the six were let into a pool of four, three would have to end first.
  assert.ok(order.indexOf('file') < 4, order.join());
});

test('the event loop turns while a large result is read, saved and previewed', async (t) => {
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  t.after(() => clearInterval(timer));
  const result = 'a line of a long log\n'.repeat(1_000_000);
  await finalizeToolResult({ toolName: 't', toolCallId: '', result, outputDir: tempDir(t) });
  assert.ok(turns > 5, `${turns} turns`);
});

test('a panic is an exception, on the main thread and on the pool, and the process goes on', async () => {
  const folder = new URL('native/', binding);
  const addons = fs
    .readdirSync(folder)
    .filter((name) => name.includes(`${process.platform}-${process.arch}`));
  const script = `const native = require(process.argv[1]);
    try { native.panicForTest(false); } catch ({ message }) { console.log(message); }
    await native.panicForTest(true).advance([]).catch(({ message }) => console.log(message));
    console.log(new turnguard.TurnGuard().stopped);`;
  const printed = await runScript(script, path.join(fileURLToPath(folder), addons[0]));
  assert.deepEqual(printed.split('\n'), ['as asked', 'turnguard panicked; please report this', 'false']);
});

test('every function that JavaScript can call catches panics', () => {
  const folder = new URL('src/', binding);
  const source = fs
    .readdirSync(folder)
    .map((file) => fs.readFileSync(new URL(file, folder), 'utf8'))
    .join('');
  const exported = [...source.matchAll(/#\[napi(\(.*\))?\]\n(?: *#\[.*\n)* *pub (?:const )?fn (\w+)/g)];
  assert.ok(exported.length > 20);
  const unguarded = exported.filter(([, options = '']) => !options.includes('catch_unwind'));
  assert.deepEqual(
    unguarded.map(([, , name]) => name),
    [],
  );
});

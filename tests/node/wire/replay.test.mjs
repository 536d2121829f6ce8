import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ANSWER, read, readsOn, serveFor, textAt } from '../../servers/model-server.mjs';
import { tempDir } from '../support.mjs';
import { CLIENTS, runTurn } from './clients.mjs';

const loops = ({ results }) => (results.length < 20 ? read('a') : ANSWER);

/** The last request of a turn that had no guard. */
async function recorded(t, name, model, tool) {
  const { url, requests } = await serveFor(t, model);
  await runTurn(CLIENTS[name]({ url }), { tool });
  return requests.at(-1).body;
}

function replay(t, text, ...flags) {
  const file = path.join(tempDir(t), 'requests.log');
  fs.writeFileSync(file, text);
  const run = spawnSync(process.execPath, ['examples/replay.mjs', ...flags, file], { encoding: 'utf8' });
  const [stopped, steps, tokens] = run.stdout.trim().split('\n').at(-1).match(/-?\d+/g)?.map(Number) ?? [];
  return { ...run, stopped, steps, tokens };
}

test('it counts the steps after a stop in every format, however the file was saved', async (t) => {
  const bodies = await Promise.all(Object.keys(CLIENTS).map((name) => recorded(t, name, loops)));
  const lines = bodies.map((body) => JSON.stringify(body));
  for (const text of [
    lines.join('\n'),
    `\ufeff${lines.join('\r\n\r\n')}\r\n`,
    JSON.stringify(bodies, null, 2),
  ]) {
    const { status, stopped, steps } = replay(t, text);
    assert.deepEqual([status, stopped, steps], [0, 4, 4 * (20 - 12)]);
  }
});

test('an honest run saves tokens only if it nears the window', async (t) => {
  const text = JSON.stringify(await recorded(t, 'chat', readsOn(30), textAt), null, 2);
  const [free, tight] = [replay(t, text), replay(t, text, '--window', '20000')];
  assert.deepEqual([free.stopped, free.tokens, tight.stopped], [0, 0, 0]);
  assert.ok(tight.tokens > 50_000);
});

test('it names what it cannot read, and goes on', async (t) => {
  const { status, stderr, stopped } = replay(
    t,
    `{"prompt": "Go."}\n${JSON.stringify(await recorded(t, 'chat', loops))}`,
  );
  assert.deepEqual([status, stopped], [1, 1]);
  assert.match(stderr, /requests\.log #1: body must be a request/);
  assert.match(replay(t, '{"messages": [').stderr, /requests\.log: .*JSON/);
  assert.match(replay(t, '{}', '--window', '128k').stderr, /--window takes digits/);
});

// The scorers of `npm run eval`, on samples whose figures can be worked out by hand.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { root } from '../../scripts/tools.mjs';
import { tempDir } from './support.mjs';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const runOf = (id, success, calls) => ({ id, success, turns: [calls.map((call) => [call])] });
const word = (n) => [...String(n)].map((digit) => 'bcdfghjklm'[digit]).join('a');

function evaluate(t, dataSets, ...args) {
  const folder = tempDir(t);
  for (const [name, rows] of Object.entries(dataSets)) {
    const lines = rows.map((row) => JSON.stringify(row)).join('\r\n');
    fs.writeFileSync(path.join(folder, name), name.endsWith('.gz') ? gzipSync(lines) : lines);
  }
  const main = path.join(root, 'tests/eval/main.mjs');
  return spawnSync(process.execPath, [main, folder, ...args], { encoding: 'utf8' });
}

function figures(t, dataSets, scorer) {
  const { status, stdout, stderr } = evaluate(t, dataSets, '--json', scorer);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

test('loops: a stop counts by how the run ended, and paging is told apart', (t) => {
  const stuck = times(20, () => ({ name: 'read', args: { path: 'a' }, output: 'empty' }));
  const paging = times(4, (n) => ({ name: 'scroll_down', args: {}, output: `page ${word(n)}` }));
  const runs = [runOf('stuck', false, stuck), runOf('lucky', true, stuck), runOf('paging', true, paging)];
  const chatty = runOf('chatty', true, [
    { ...stuck[0], text: 'Reading.', thinking: 'And again. '.repeat(9000) },
  ]);
  const got = figures(t, { 'agent-runs.jsonl.gz': runs, 'long-runs.jsonl': [chatty] }, 'loops');

  const wanted = {
    runs: 3,
    'successful runs': 2,
    'failed runs stopped': 1,
    'calls saved in those': 8,
    'failed runs reminded': 1,
    'successful runs stopped': 1,
    'the first of them': 'lucky',
    'successful runs reminded': 1,
    'first reminded for paging': 0,
  };
  assert.deepEqual(got.loops, {
    turnguard: wanted,
    'the same call twelve times': {
      ...wanted,
      'successful runs reminded': 2,
      'first reminded for paging': 1,
    },
  });
  assert.deepEqual(got['runaway text'].turnguard, { texts: 2, 'taken for runaway text': 1 });
});

test('previews: recall is the share of marked lines that are shown, whatever their colour', (t) => {
  const lines = times(6000, (n) => `INFO job ${n} copied its rows`);
  lines[3000] = '\u001b[31mERROR no space left on device\u001b[0m';
  lines[5999] = '10%\rThe build has failed.';
  const logs = [{ id: 'own/disk', text: lines.join('\n'), evidence: [3001, 6000] }];
  const { previews } = figures(t, { 'ci-logs.jsonl': logs }, 'previews');
  assert.deepEqual(
    Object.values(previews).map((column) => column['recall, own']),
    [0.5, 0.5, 1],
  );
  assert.equal(previews['last 8,000']['mean characters'], 8000);
});

test('windows: a short run costs the same, and a long one fits by hiding a value that it needs', (t) => {
  const page = (n) => times(200, (row) => `row ${word(row)} has ticket T${n}-${row * 7919}`).join('\n');
  const reads = times(15, (n) => ({ name: 'read', args: { page: word(n) }, output: page(n) }));
  const close = { name: 'close', args: { ticket: `T0-${101 * 7919}` }, output: 'closed' };
  const runs = [runOf('long', true, [...reads, close]), runOf('short', true, [close, reads[0]])];
  const { windows } = figures(t, { 'long-runs.jsonl': runs }, 'windows');

  assert.deepEqual(windows[131_072], {
    runs: 2,
    'overflow with no guard': 0,
    'overflow with it': 0,
    'requests that only append': 1,
    'results first shown whole': 1,
    'bill of runs that fit anyway': 1,
    'steps that needed something hidden': 0,
  });
  const tight = windows[16_384];
  assert.deepEqual([tight['overflow with no guard'], tight['overflow with it']], [1, 0]);
  assert.equal(tight['steps that needed something hidden'], Number((1 / 16).toFixed(4)));
  assert.ok(tight['requests that only append'] < 1);
});

test('data that is missing, empty or of another form is an error', (t) => {
  for (const [dataSets, message] of [
    [{}, /has no ci-logs\.jsonl\.gz/],
    [{ 'ci-logs.jsonl': [] }, /ci-logs\.jsonl is empty/],
    [{ 'ci-logs.jsonl': [{ text: '', evidence: [] }, { text: '' }] }, /ci-logs\.jsonl:2: it is not a log/],
  ]) {
    const { status, stderr } = evaluate(t, dataSets, 'previews');
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

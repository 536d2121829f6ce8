// Times the save and preview of one result, with the focus and without, and the longest stall of the
// event loop meanwhile.

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { finalizeToolResult } from 'turnguard';
import { flat, median } from './workloads.mjs';

const LINES = [
  (n) => `2031-01-31T10:00:00Z INFO worker-${n % 8} served ${n % 977} rows in ${n % 90}ms`,
  (n) => `   Compiling module_${n.toString(36)} v0.${n % 40}.1`,
  (n) => `src/app/part_${n % 300}.c:${n % 900}: warning: unused variable 'total'`,
  (n) => `\x1b[32m✓\x1b[0m handles case ${n} (${n % 30} ms)`,
];
const KINDS = {
  log: (chars) => Array.from({ length: chars / 52 }, (_, n) => LINES[(n >> 3) % LINES.length](n)).join('\n'),
  JSON: (chars) =>
    JSON.stringify(
      Array.from({ length: chars / 48 }, (_, id) => ({ id, title: `task ${id}`, done: id % 2 > 0 })),
    ),
};

async function measure(result, previewFocusChars) {
  const outputDir = fs.mkdtempSync(path.join(os.tmpdir(), 'turnguard-bench-'));
  const start = performance.now();
  let [stall, last] = [0, start];
  const sample = () => {
    stall = Math.max(stall, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(sample, 1);
  await finalizeToolResult({ toolName: 'sh', toolCallId: 'c', result, outputDir, previewFocusChars });
  sample();
  clearInterval(timer);
  fs.rmSync(outputDir, { recursive: true });
  return { time: last - start, stall };
}

const rows = {};
for (const [kind, make] of Object.entries(KINDS)) {
  for (const [megabytes, rounds] of [
    [1, 21],
    [10, 7],
    [100, 3],
  ]) {
    const [text, runs] = [flat(make(megabytes * 1e6)), []];
    globalThis.gc();
    while (runs.length < rounds) runs.push([await measure(text), await measure(text, 0)]);
    const figure = (of) => Number(median(runs.map(of)).toFixed(1));
    rows[`${(text.length / 1e6).toPrecision(3)}M of ${kind}`] = {
      'preview, ms': figure(([focused]) => focused.time),
      'without focus, ms': figure(([, plain]) => plain.time),
      'longest stall, ms': figure(([focused]) => focused.stall),
    };
  }
}
console.table(rows);

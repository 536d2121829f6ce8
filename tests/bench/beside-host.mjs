// Times turnguard beside the host's own code, interleaved in one process, and prints medians.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { TurnGuard } from 'turnguard';
import * as completion from 'turnguard/completion-budget';
import { ToolCallDeduplicator } from 'turnguard/tool-dedup';
import { budgetToolResultForModel } from 'turnguard/tool-result-budget';
import { loadHost } from '../host/host.mjs';
import { ARGS, cjk, code, flat, log, median, parsed, step } from './workloads.mjs';

const host = loadHost();
const ours = { ToolCallDeduplicator, budgetToolResultForModel, ...completion };
const homedir = fs.mkdtempSync(path.join(os.tmpdir(), 'turnguard-bench-'));
const saves = path.join(homedir, 'tool-results');
const words = process.argv.slice(2);
const isChosen = (name) => words.length === 0 || words.some((word) => name.includes(word));
const print = (...cells) => console.log(cells[0].padEnd(50), ...cells.slice(1).map((it) => it.padStart(11)));
const duration = (ms) => (ms < 1 ? `${(ms * 1e3).toPrecision(3)} µs` : `${ms.toPrecision(3)} ms`);

/** Times `base` and `other` in turn. Each does `count` operations, in an empty folder. */
async function compare(name, count, base, other, rounds = 21) {
  if (!isChosen(name)) return;
  const times = [[], []];
  for (let round = -2; round < rounds; round++) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      fs.rmSync(saves, { recursive: true, force: true });
      fs.mkdirSync(saves);
      const start = performance.now();
      await [base, other][side]();
      if (round >= 0) times[side].push((performance.now() - start) / count);
    }
  }
  const ratio = median(times[0].map((time, round) => time / times[1][round]));
  print(name, ...times.map((it) => duration(median(it))), `${ratio.toFixed(2)}×`);
}

/** A turn of `count` steps, which cycle through `args` and `outputs`. */
const turn = (engine, count, args, outputs) => async () => {
  const deduplicator = new engine.ToolCallDeduplicator();
  for (let n = 0; n < count; n++) {
    await step(engine, deduplicator, homedir, args[n % args.length], outputs[n % outputs.length]);
  }
};

const dropIn = (name, count, ...work) =>
  compare(name, count, turn(host, count, ...work), turn(ours, count, ...work));

function child(...args) {
  return execFileSync(process.execPath, args, {
    encoding: 'utf8',
    cwd: fileURLToPath(new URL('.', import.meta.url)),
  });
}

console.log(`Node ${process.version}, ${os.availableParallelism()} × ${os.cpus()[0].model}\n`);
print('register, finalize and budget', 'host', 'turnguard', 'speed');
for (const [name, make] of Object.entries(ARGS)) {
  await dropIn(name, Math.ceil(2e6 / (JSON.stringify(make(0)).length + 100)), parsed(make), [code(1_000)]);
}
const paths = parsed(ARGS['one short argument']);
const distinct = Array.from({ length: 12 }, (_, n) => flat(`${n} ${log(90_000)}`));
const [ascii10M, cjk10M] = [log(10e6), cjk(10e6)];
await dropIn('first save of 90K characters', 12, paths, distinct);
await dropIn('first save of 10M, ASCII', 1, paths, [ascii10M]);
await dropIn('first save of 10M, CJK', 1, paths, [cjk10M]);
await dropIn('the same 90K result twelve times', 12, [paths[0]], [distinct[0]]);

for (const [name, make, output] of [
  ['short argument, 1 KB of code', ARGS['one short argument'], code(1_000)],
  ['short argument, 1 KB of log', ARGS['one short argument'], log(1_000)],
  ['a 2 KB edit, 1 KB of code', ARGS['a 2 KB edit'], code(1_000)],
]) {
  const args = parsed(make, 5_000);
  await compare(`runStep: ${name}`, args.length, turn(host, args.length, args, [output]), async () => {
    const guard = new TurnGuard();
    for (const it of args) await guard.runStep([{ id: 'call_1', name: 'Tool', args: it }], () => output);
  });
}

const provider = { name: 'kimi', withMaxCompletionTokens: () => provider };
const caps = (engine) => () => {
  const request = { provider, budget: { hardCap: 8_000 }, capability: { max_context_tokens: 200_000 } };
  for (let n = 0; n < 5_000; n++) engine.applyCompletionBudget({ ...request, usedContextTokens: n });
};
await compare('applyCompletionBudget', 5_000, caps(host), caps(ours));

print('', 'bare write', 'turnguard', 'share');
for (const [name, text] of [
  ['ASCII', ascii10M],
  ['CJK', cjk10M],
]) {
  const bytes = Buffer.from(text);
  const write = () => fs.writeFileSync(path.join(saves, 'bare.txt'), bytes);
  await compare(`beside a bare write of 10M, ${name}`, 1, write, turn(ours, 1, paths, [text]));
}

print('per unit, as the work grows', 'small', 'large', 'speed');
if (isChosen('growth from 10M to 100M characters')) {
  const tenths = Array.from({ length: 10 }, (_, n) => flat(n + ascii10M));
  const sides = [turn(ours, 10, paths, tenths), turn(ours, 1, paths, [log(100e6)])];
  await compare('growth from 10M to 100M characters', 10, ...sides, 5);
}
const calls = parsed(ARGS['one short argument'], 10_000).map((args) => ({ id: 'c', name: 'Tool', args }));
const inSteps = (size) => async () => {
  const guard = new TurnGuard();
  for (let at = 0; at < calls.length; at += size) await guard.runStep(calls.slice(at, at + size), () => 'ok');
};
await compare('growth from 100 to 10,000 calls in a step', calls.length, inSteps(100), inSteps(10_000));

print('', 'host', 'turnguard');
if (isChosen('saving 100M')) {
  const runs = ['host', 'turnguard'].map((engine) =>
    Array.from({ length: 5 }, () => {
      fs.rmSync(saves, { recursive: true, force: true });
      return JSON.parse(child('--expose-gc', 'huge-save.mjs', engine, homedir));
    }),
  );
  const each = (field) => runs.map((results) => median(results.map((it) => it[field])));
  print('saving 100M: longest event-loop stall', ...each('stall').map(duration));
  print('saving 100M: extra memory', ...each('megabytes').map((it) => `${it.toFixed(0)} MB`));
}
for (const entry of ['turnguard', 'turnguard/tool-dedup'].filter(() => isChosen('load time'))) {
  const script = `const start = process.hrtime.bigint(); require('${entry}'); Number(process.hrtime.bigint() - start) / 1e6`;
  print(
    `load time of ${entry}`,
    '',
    duration(median(Array.from({ length: 11 }, () => Number(child('-p', script))))),
  );
}
fs.rmSync(homedir, { recursive: true });

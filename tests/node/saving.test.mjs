// Saved output on a real disk.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  finalizeToolResult,
  readSavedOutput,
  runSavedOutputTool,
  SAVED_OUTPUT_TOOL,
  TurnGuard,
} from 'turnguard';
import { runScript, scriptArgs, startScript, tempDir } from './support.mjs';

const unix = { skip: process.platform === 'win32' };
const { readTool } = SAVED_OUTPUT_TOOL;
const text = (seed, chars = 60_000) => `${seed}`.padEnd(chars, '.');
const log = Array.from({ length: 5_500 }, (_, n) =>
  `line ${n + 1} ${n === 5_449 ? 'MARKER' : ''}`.padEnd(80),
).join('\n');
const save = (outputDir, result, more) =>
  finalizeToolResult({ toolName: 'sh', toolCallId: 'c', result, outputDir, ...more });
const contents = ({ saved }) => fs.readFileSync(saved.path, 'utf8');
const savedIn = (dir) => fs.readdirSync(dir).filter((name) => name.startsWith('turnguard-'));

/** The calls that the last `next_step` line of `answer` suggests. */
function suggested(answer) {
  const hint = answer.match(/^next_step: .*/gm)?.at(-1) ?? '';
  return [...hint.matchAll(/read_saved_output\((\{.*?\})\)/g)].map(([, json]) => JSON.parse(json));
}

function assertUnsaved(done, why) {
  assert.match(done.saveError, why);
  assert.equal(done.saved, undefined);
  assert.match(done.result.output, /^<system-reminder>.*Tool output exceeded.*could not be saved/s);
  assert.doesNotMatch(done.result.output, /output_path/);
}

describe('a model that only follows hints', () => {
  for (const [name, output] of [
    ['a 5,500-line log', log],
    ['a 1 MB line', `${'語x'.repeat(497_000)}MARKER${'y'.repeat(6_000)}`],
  ]) {
    test(`finds a marker near the end of ${name} in two calls`, async (t) => {
      const outputDir = tempDir(t);
      const { result } = await save(outputDir, output, { readTool, previewFocusChars: 0 });
      assert.doesNotMatch(result.output, /MARKER/);
      const calls = suggested(result.output).slice(0, 2);
      const pages = await Promise.all(calls.map((args) => runSavedOutputTool(args, { outputDir })));
      assert.match(pages.join(), /MARKER/);
      assert.ok(pages.every((page) => page.length <= 50_000));
    });
  }

  test('reads every line once', async (t) => {
    const options = { outputDir: tempDir(t), maxChars: 9_000 };
    let [next] = [{ path: (await save(options.outputDir, log)).saved.path }];
    const lines = [];
    while (next) {
      const page = await runSavedOutputTool(next, options);
      assert.ok(page.length <= options.maxChars);
      lines.push(...page.split('\n').slice(0, -1));
      [next] = suggested(page);
    }
    assert.deepEqual(
      lines,
      log.split('\n').map((line, index) => `${index + 1}\t${line}`),
    );
  });
});

test('the reader reads only regular files that were saved in its folder', unix, async (t) => {
  const [outputDir, elsewhere] = [tempDir(t), tempDir(t)];
  const outside = (await save(elsewhere, text('secret'))).saved.path;
  const name = path.basename(outside);
  const read = (file) => readSavedOutput({ path: file, outputDir });
  fs.writeFileSync(path.join(outputDir, 'notes.txt'), 'secret');
  for (const file of [
    outside,
    `${outputDir}/../${path.basename(elsewhere)}/${name}`,
    `${outputDir}/notes.txt`,
  ]) {
    assert.match(await read(file), /^Error: .* is not a saved tool output/);
  }
  const inside = path.join(outputDir, name);
  for (const plant of [() => fs.symlinkSync(outside, inside), () => execFileSync('mkfifo', [inside])]) {
    plant();
    assert.match(await read(inside), /^Error: .* not a regular file/);
    fs.rmSync(inside);
  }
  assert.match(await read(inside), /^Error: .* is gone/);
});

test('a read of a saved file gets what fits and a way on, and is not saved again', async (t) => {
  const outputDir = tempDir(t);
  const { saved } = await save(outputDir, log);
  for (const args of [
    { deep: [{ command: `cat -n '${saved.path}'` }] },
    JSON.stringify({ file: saved.path }),
  ]) {
    const done = await save(outputDir, `cat: ${log}`, { args, readTool });
    const { output } = done.result;
    assert.ok(output.length > 48_000 && output.length <= 50_000, `${output.length} characters`);
    const [next] = suggested(output);
    assert.ok(
      output.includes(`line ${next.line_offset - 1} `) && !output.includes(`line ${next.line_offset} `),
    );
    assert.deepEqual([done.saved, done.saveError, savedIn(outputDir).length], [undefined, undefined, 1]);
  }
});

test('a page that the step’s budget cuts says where to go on, however it was asked for', async (t) => {
  const outputDir = tempDir(t);
  const { path } = (await save(outputDir, log)).saved;
  for (const ask of [
    { line_offset: '3000' },
    { line_offset: -900 },
    { pattern: '0 ' },
    { char_offset: -40_000 },
  ]) {
    const guard = new TurnGuard({ outputDir, readTool, maxStepChars: 9_000 });
    const read = ({ args }) => runSavedOutputTool(args, { outputDir });
    const { results } = await guard.runStep([{ id: '', name: readTool.name, args: { path, ...ask } }], read);
    const { output } = results[0].result;
    const last = Number([...output.matchAll(/line (\d+) /g)].at(-1)[1]);
    const next = await read({ args: suggested(output)[0] });
    assert.equal(Number(next.match(/line (\d+) /)[1]), last + (ask.pattern ? 10 : 1), JSON.stringify(ask));
  }
});

test('a preview stays under the limit, whatever its head and tail', async (t) => {
  const { result } = await save(tempDir(t), log, { previewHeadChars: 49_000 });
  assert.ok(result.output.length <= 50_000 && result.output.length > 49_000);
});

for (const chars of [60_000, 3_000_000]) {
  test(`${chars} characters are saved once, and again if the file was harmed`, async (t) => {
    const dir = path.join(tempDir(t), 'out');
    const output = text('a', chars);
    const { saved } = await save(dir, output);
    for (const harm of [
      () => {},
      () => fs.truncateSync(saved.path, 10),
      () => fs.appendFileSync(saved.path, 'more'),
      () => fs.writeFileSync(saved.path, text('b', chars)),
      () => fs.rmSync(saved.path),
      () => fs.rmSync(dir, { recursive: true }),
    ]) {
      harm();
      assert.equal(contents(await save(dir, output, { toolName: 'other' })), output);
      assert.deepEqual(fs.readdirSync(dir), [path.basename(saved.path)]);
    }
  });
}

test('text in many slices is saved whole, wherever its emoji fall', async (t) => {
  for (const lead of ['', 'a']) {
    const output = lead + '😀'.repeat(1_500_000);
    const done = await save(tempDir(t), output);
    assert.equal(contents(done), output);
    assert.deepEqual([done.saved.chars, done.saved.bytes], [output.length, Buffer.byteLength(output)]);
  }
});

test('what the model gets is well-formed, whatever the input', async (t) => {
  const names = { toolName: 'a\ud800', toolCallId: '\udc00', repeatCount: 3 };
  for (const output of ['\ud83d', '\ud83d'.repeat(60_000)]) {
    const done = await save(tempDir(t), output, names);
    assert.ok(done.result.output.isWellFormed());
    if (done.saved) assert.equal(contents(done), output.toWellFormed());
  }
});

test('ten parallel results fit the step, the largest saved first', async (t) => {
  const calls = Array.from({ length: 10 }, (_, n) => ({ id: `${n}`, name: 't', args: n }));
  const guard = new TurnGuard({ outputDir: tempDir(t) });
  const { results } = await guard.runStep(calls, ({ args }) => text(args, 49_000 + args));
  assert.ok(results.reduce((sum, { result }) => sum + result.output.length, 0) <= 200_000);
  assert.deepEqual(
    results.map(({ saved }) => saved?.chars),
    [...Array(3), 49_003, 49_004, 49_005, 49_006, 49_007, 49_008, 49_009],
  );
});

test('the quota evicts our files that were unused for a day, and no others', async (t) => {
  const dir = tempDir(t);
  fs.writeFileSync(path.join(dir, 'turnguard-notes.txt'), text('theirs', 500_000));
  const quota = { maxSavedBytes: 180_000, repeatCount: 3 };
  const paths = {};
  for (const seed of 'abc') paths[seed] = (await save(dir, text(seed), quota)).saved.path;
  assertUnsaved(await save(dir, text('d'), quota), /used in the last day fill the quota/);
  for (const name of fs.readdirSync(dir)) fs.utimesSync(path.join(dir, name), 1, 1);
  for (const seed of 'acd') paths[seed] = (await save(dir, text(seed), quota)).saved.path;
  assert.deepEqual(
    Object.keys(paths).filter((seed) => fs.existsSync(paths[seed])),
    ['a', 'c', 'd'],
  );
  assert.ok(fs.existsSync(path.join(dir, 'turnguard-notes.txt')));
  assertUnsaved(
    await save(dir, text('e', 3e6), { maxSavedBytes: 2e6, repeatCount: 3 }),
    /larger than the quota/,
  );
  assert.equal(fs.readdirSync(dir).length, 4);
});

describe('a store', () => {
  test('that hangs is given up after a minute', async (t) => {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const store = () => new Promise(() => setImmediate(() => t.mock.timers.tick(60_000)));
    assertUnsaved(await save(undefined, log, { store, repeatCount: 3 }), /no answer within 60 seconds/);
  });

  test('saves instead of the disk, and a read of its path is known', async (t) => {
    const dir = tempDir(t);
    const stored = new Map();
    const keep = (name, body) => `sandbox://${stored.set(name, body).size}`;
    for (const store of [keep, async (...args) => keep(...args)]) {
      const { saved, result } = await save(dir, log, { store });
      assert.equal(saved.path, 'sandbox://1');
      assert.ok(result.output.includes(`output_path: ${saved.path}\n`));
      const again = await save(dir, log, { store, args: { path: saved.path } });
      assert.match(again.result.output, /It is from a saved file/);
    }
    assert.deepEqual([...stored.values()], [log]);
    assert.deepEqual(fs.readdirSync(dir), []);
  });

  test('that fails is a failed save', async () => {
    for (const [store, why] of [
      [() => assert.fail('no room'), /store failed: .*no room/],
      [() => Promise.reject(new Error('offline')), /store failed: Error: offline/],
      [() => undefined, /must return a path/],
    ]) {
      assertUnsaved(await save(undefined, log, { store, repeatCount: 3 }), why);
    }
  });

  test('cannot forge a header line', async () => {
    const { result } = await save(undefined, log, { store: () => 'a\ntool_name: b' });
    assert.equal(result.output.match(/^tool_name:/gm).length, 1);
  });
});

describe('the folder', () => {
  test('is private, absolute, and may have any name', unix, async (t) => {
    const dir = path.join(fs.realpathSync(tempDir(t)), 'my résumé', '出力');
    const { saved } = await save(path.relative('.', dir), log);
    assert.ok(path.isAbsolute(saved.path));
    assert.deepEqual(
      [dir, saved.path].map((it) => fs.statSync(it).mode & 0o777),
      [0o700, 0o600],
    );
    assert.match(await readSavedOutput({ path: saved.path, outputDir: dir, pattern: 'MARKER' }), /^5450\t/);
  });

  test('by default is not one that someone else put there', unix, async (t) => {
    const [temp, trap] = [tempDir(t), tempDir(t)];
    const script = `process.env.TMPDIR = process.argv[1];
      const done = await turnguard.finalizeToolResult({ toolName: '', toolCallId: '', result: 'x'.repeat(6e4) });
      console.log(done.saveError ?? done.saved.path);`;
    const folder = path.dirname(await runScript(script, temp));
    assert.deepEqual([path.dirname(folder), fs.statSync(folder).mode & 0o777], [temp, 0o700]);
    fs.rmSync(folder, { recursive: true });
    fs.symlinkSync(trap, folder);
    assert.match(await runScript(script, temp), /a link or another user's/);
    assert.deepEqual(fs.readdirSync(trap), []);
  });

  test('that cannot be made is a failed save', async (t) => {
    const file = path.join(tempDir(t), 'file');
    fs.writeFileSync(file, '');
    assertUnsaved(await save(path.join(file, 'out'), log, { repeatCount: 3 }), /could not save in/);
  });

  const failing = `const request = { toolName: '', toolCallId: '', repeatCount: 3, outputDir: process.argv[1] };
    console.log(JSON.stringify(await turnguard.finalizeToolResult({ ...request, result: 'x'.repeat(3e6) })));`;

  test('that is read-only is a failed save', unix, async (t) => {
    const dir = tempDir(t);
    fs.chmodSync(dir, 0o555);
    const asUser = `if (process.getuid() === 0) process.setuid(65534); ${failing}`;
    assertUnsaved(JSON.parse(await runScript(asUser, dir)), /Permission denied/);
  });

  test('that fills up is a failed save, and keeps no partial file', unix, (t) => {
    const dir = tempDir(t);
    const limited = ['-c', 'ulimit -f 1000; exec "$@"', 'sh', process.execPath, ...scriptArgs(failing, dir)];
    assertUnsaved(JSON.parse(execFileSync('sh', limited)), /too large/);
    assert.deepEqual(fs.readdirSync(dir), []);
  });

  test('shared by eight processes that are killed mid-write holds only whole files', async (t) => {
    const dir = tempDir(t);
    const script = `for (let n = 0; ; n++) {
      const result = String(n % 3).repeat(3e6);
      const { saved, saveError } = await turnguard.finalizeToolResult({ toolName: '', toolCallId: '', result, outputDir: process.argv[1] });
      if (require('node:fs').readFileSync(saved?.path ?? saveError, 'utf8') !== result) process.exit(1);
      if (n === 3) console.log('under way');
    }`;
    const kill = async (child, index) => {
      const exit = once(child, 'exit');
      await Promise.race([exit, once(child.stdout, 'data').then(() => sleep(index * 3))]);
      child.kill('SIGKILL');
      return (await exit)[1];
    };
    const children = Array.from({ length: 8 }, () => startScript(script, dir));
    assert.deepEqual(await Promise.all(children.map(kill)), Array(8).fill('SIGKILL'));
    assert.deepEqual(
      savedIn(dir).map((name) => fs.statSync(path.join(dir, name)).size),
      [3e6, 3e6, 3e6],
    );
  });

  test('loses the partial files that killed processes left long ago', async (t) => {
    const dir = tempDir(t);
    const [old, recent] = ['old', 'recent'].map((name) => path.join(dir, `.turnguard-${name}.partial`));
    for (const file of [old, recent]) fs.writeFileSync(file, '');
    fs.utimesSync(old, 1, 1);
    await save(dir, log);
    assert.deepEqual([old, recent].map(fs.existsSync), [false, true]);
  });
});

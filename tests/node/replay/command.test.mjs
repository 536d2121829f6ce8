// The command itself: its arguments, its files, and what it prints.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { python, root } from '../../../scripts/tools.mjs';
import { tempDir } from '../support.mjs';
import { chatRequests, command, jsonLines, LOOP, outline, reportOn, times, turnguard } from './support.mjs';

const requests = chatRequests(20);
const log = jsonLines(requests);

test('the report is the same however the log was saved', (t) => {
  const { total } = reportOn(t, log);
  for (const text of [
    `\ufeff${log.replaceAll('\n', '\r\n\r\n')}`,
    log.replaceAll('\n', '\r'),
    JSON.stringify(requests),
    JSON.stringify(requests, null, 2),
    JSON.stringify(requests.at(-1), null, '\t'),
    jsonLines(requests.map((body, n) => ({ custom_id: n, body: n % 2 ? body : JSON.stringify(body) }))),
  ]) {
    assert.deepEqual(reportOn(t, text).total, total);
  }
  assert.deepEqual(JSON.parse(turnguard(t, ['replay', '-', '--json'], {}, log).stdout).total, total);
});

test("the manual's report is what it prints", (t) => {
  const build = chatRequests(20, {
    task: 'Fix the build.',
    output: () => 'error: linking failed\n'.repeat(200),
  });
  const page = (n) => times(500, (row) => `row ${n}.${row} of the table`).join('\n');
  const table = chatRequests(30, { task: 'Sum the table.', args: (n) => ({ page: n }), output: page });
  const files = { 'requests.jsonl': jsonLines([...build, ...table]) };
  const { stdout } = turnguard(t, ['replay', '--window', '100k', 'requests.jsonl'], files);
  const [, shown] = fs.readFileSync(path.join(root, 'docs/replay.md'), 'utf8').match(/```text\n(.*?)```/s);
  // Sizes follow the token count, which may be tuned.
  const withoutSizes = (report) =>
    report.replace(/\d+,[\d,]+|\d+%|^Requests over.*/gm, '#').replace(/ +/g, ' ');
  assert.equal(withoutSizes(stdout), withoutSizes(shown), stdout);
});

test('a line that cannot be read is named and skipped', (t) => {
  const lines = log.split('\n');
  lines.splice(1, 0, lines[5].slice(0, 90), '{"level": "info"}', 'Listening on 4000', 'Ready');
  lines.splice(6, 0, '{"model": "gpt-5", "input": "Go on.", "previous_response_id": "resp_1"}');
  const { status, stdout, stderr } = turnguard(t, ['replay', '--json', 'log'], { log: lines.join('\n') });
  const report = JSON.parse(stdout);
  assert.deepEqual([status, outline(report), report.skippedLines], [0, [LOOP], 5]);
  const named = [
    /^log:2: skipped: not valid JSON/,
    /^log:3: .*no request/,
    /^log:4-5: /,
    /^log:7: .*server keeps/,
  ];
  for (const [at, line] of stderr.trimEnd().split('\n').entries()) assert.match(line, named[at]);
});

test('with nothing read, it says what it expected and fails', (t) => {
  for (const [text, cause] of [
    ['', /holds no conversation/],
    ['{"type": "session_meta"}', /holds no conversation/],
    ['name,size\na,1', /log:1-2: skipped: not a JSON object/],
    [Buffer.from(`\ufeff${log}`, 'utf16le'), /not UTF-8/],
  ]) {
    const { status, stdout, stderr } = turnguard(t, ['replay', 'log'], { log: text });
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, cause);
    assert.match(stderr, /request bodies.*LiteLLM.*Claude Code/s);
  }
});

test('a file that is missing fails the command, and the others are still reported', (t) => {
  const { status, stdout, stderr } = turnguard(t, ['replay', 'gone', 'log'], { log });
  assert.equal(status, 1);
  assert.match(stderr, /^gone: cannot be read: /);
  assert.match(stdout, /^Loops stopped: 1$/m);
});

test('--help prints the options, and wrong use names its fault', (t) => {
  for (const args of [['--help'], ['replay', '-h']]) {
    const { status, stdout } = turnguard(t, args);
    assert.equal(status, 0);
    assert.match(stdout, /--window.*--json.*kimi-code/s);
  }
  for (const [args, fault] of [
    [[], /name a log/],
    [['replay'], /name a log/],
    [['play', 'log'], /no command "play"/],
    [['replay', '--windows=9', 'log'], /no option --windows/],
    [['replay', '--window', 'log'], /--window takes a number.*"log"/],
    [['replay', '--window=12', 'log'], /--window/],
  ]) {
    const { status, stderr } = turnguard(t, args, { log });
    assert.equal(status, 2, stderr);
    assert.match(stderr.split('\n')[0], fault);
  }
});

test("a tool's name cannot send the terminal a command", (t) => {
  const { stdout } = turnguard(t, ['replay', 'log'], { log: log.replaceAll('"read"', '"read\\u001b[2J"') });
  assert.ok(stdout.includes('read?[2J repeats'), stdout);
});

const onLinux = { skip: process.platform !== 'linux' };

test('a terminal is shown the progress', { skip: onLinux.skip || !fs.existsSync(python) }, (t) => {
  const cwd = tempDir(t);
  fs.writeFileSync(path.join(cwd, 'log'), log);
  const args = ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', process.execPath, command, 'replay', 'log'];
  assert.match(
    spawnSync(python, args, { cwd, encoding: 'utf8' }).stdout,
    /^\rReplaying: 0 MB \(\d+%\).*\r +\rrequests/s,
  );
});

test('memory does not grow with the log, even if it is one line', (t) => {
  const peakMegabytes = (count) => {
    const file = path.join(tempDir(t), 'log.json');
    const padding = 'x'.repeat(1_000_000);
    fs.writeFileSync(file, '[');
    for (const n of times(count, Number)) {
      fs.appendFileSync(
        file,
        `${JSON.stringify({ ...chatRequests(1, { task: `Task ${n}.` })[1], padding })},`,
      );
    }
    const script = `process.argv.splice(1, 0, ''); require(${JSON.stringify(command)}); console.error(process.resourceUsage().maxRSS)`;
    const { stdout, stderr } = spawnSync(process.execPath, ['-e', script, 'replay', file], {
      encoding: 'utf8',
    });
    assert.match(stdout, new RegExp(`^Conversations: ${count}$`, 'm'));
    return Number(stderr) / 1024;
  };
  assert.ok(peakMegabytes(100) < peakMegabytes(5) + 30);
});

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { tempDir } from './support.mjs';

const script = fileURLToPath(new URL('../../examples/demo.mjs', import.meta.url));

/** Runs the demo in a new folder, on a file there if `content` is given. */
function demo(t, content, args = content === undefined ? [] : ['my log.txt']) {
  const cwd = tempDir(t);
  if (content !== undefined) fs.writeFileSync(path.join(cwd, 'my log.txt'), content);
  const env = { ...process.env, TMPDIR: cwd, TMP: cwd, KIMI_MODEL_MAX_TOKENS: '7' };
  return spawnSync(process.execPath, [script, ...args], { cwd, env, encoding: 'utf8' });
}

function assertLadder({ status, stdout, stderr }, body) {
  assert.equal(status, 0, stderr);
  const steps = [...stdout.matchAll(/^Step \d+: (.*), \d+ characters(.*)$/gm)];
  const levels = [0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3];
  assert.deepEqual(
    steps.map(([, sent]) => sent),
    levels.map((level) => (level ? `reminder ${level} and ${body}` : body)),
  );
  assert.match(stdout, /^Step 12: .*; the turn stops$/m);
  const quoted = [...stdout.matchAll(/^Step (\d+).*\n {2}\| <system-reminder>$/gm)];
  assert.deepEqual(
    quoted.map(([, step]) => step),
    ['3', '5', '8'],
  );
}

const savedText = (stdout) => fs.readFileSync(/output_path: (.*)/.exec(stdout)[1], 'utf8');

test('the sample log gets reminders at 3, 5 and 8, and the stop at 12', (t) => {
  const ran = demo(t);
  assertLadder(ran, 'a preview');
  assert.match(ran.stdout, /\| output_size_lines: 5500$/m);
  assert.match(ran.stdout, /\| output_size_bytes: 45\d{4}$/m);
  assert.match(ran.stdout, /\| ERROR .* no space left on device$/m);
});

test('each provider has its cap and the reason', (t) => {
  const rows = [...demo(t).stdout.matchAll(/^ {2}([a-z-]+) +(no cap|\S+) +(\w+): (?:the|what) /gm)];
  assert.deepEqual(
    rows.map((row) => row.slice(1).join(' ')),
    [
      'openai no cap unset',
      'openai-responses no cap unset',
      'anthropic max_tokens=64000 ceiling',
      'google-genai no cap unset',
      'kimi max_completion_tokens=80000 room',
      'kimi-responses max_output_tokens=80000 room',
      'openai max_completion_tokens=80000 room',
      'openai-responses max_output_tokens=80000 room',
      'anthropic max_tokens=64000 ceiling',
      'google-genai maxOutputTokens=80000 room',
      'kimi max_completion_tokens=80000 room',
      'kimi-responses max_output_tokens=80000 room',
    ],
  );
});

test('a file with a BOM and CRLF is saved as its text', (t) => {
  const text = '日志 😀 line\r\n'.repeat(6000);
  const ran = demo(t, `\ufeff${text}`);
  assertLadder(ran, 'a preview');
  assert.equal(savedText(ran.stdout), text);
  assert.match(ran.stdout, /my log\.txt \(72000 characters\)/);
  assert.doesNotMatch(ran.stdout, /[\r\ufeff]/);
});

for (const content of ['one line', '']) {
  test(`a file of ${content.length} characters is sent whole`, (t) => {
    const ran = demo(t, content);
    assertLadder(ran, 'the whole file');
    assert.ok(ran.stdout.includes(`${content.length} characters\n  | ${content}\n`));
  });
}

for (const [name, content, args, message] of [
  ['a missing file', undefined, ['gone.log'], /^Cannot read gone\.log .*no such file.*\n$/],
  ['a folder', undefined, ['.'], /^Cannot read \. .*\n$/],
  ['UTF-16', Buffer.from('\ufefflog', 'utf16le'), undefined, /^Cannot read my log\.txt as UTF-8 text.*\n$/],
  ['two files', '', ['my', 'log.txt'], /^The demo reads one file/],
]) {
  test(`${name}: one line says what is wrong`, (t) => {
    const { status, stdout, stderr } = demo(t, content, args);
    assert.notEqual(status, 0);
    assert.equal(stdout, '');
    assert.match(stderr, message);
  });
}

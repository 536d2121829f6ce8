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

test('it shows a loop, a failure, a long turn and a cap, on one screen', (t) => {
  const { status, stdout, stderr } = demo(t);
  assert.equal(status, 0, stderr);
  assert.ok(stdout.split('\n').length <= 24);
  assert.deepEqual(stdout.match(/(?<=^ {2}step )\d+/gm), ['3', '5', '8', '12']);
  assert.match(stdout, /^ {2}step 12: stopped, with tool_choice "none"$/m);
  assert.match(stdout, /^ {2}4001\b.*ERROR no space left on device$/m);
  const [after, before] = stdout.match(/has (\d+) KB instead of (\d+) KB/).slice(1);
  assert.ok(after < 32 * 4 && before > 600, stdout);
  assert.match(stdout, /max_tokens 65536: refused\n {2}max_tokens 16384: answered\n$/);
});

test('a file with a BOM and CRLF is saved as its text', (t) => {
  const text = '日志 😀 line\r\n'.repeat(6000);
  const { stdout } = demo(t, `\ufeff${text}`);
  assert.equal(fs.readFileSync(/output_path: (.*)/.exec(stdout)[1], 'utf8'), text);
  assert.doesNotMatch(stdout, /\ufeff/);
});

for (const content of ['one line', '']) {
  test(`a file of ${content.length} characters is sent whole`, (t) => {
    assert.equal(demo(t, content).stdout, `${content}\n`);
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

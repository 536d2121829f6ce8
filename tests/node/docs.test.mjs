// Runs the examples in the README and the reference pages: each JavaScript block that starts with
// an import. A comment after a `console.log` is a line that it must print.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { tempDir } from './support.mjs';

const root = new URL('../../', import.meta.url);
const read = (page) => fs.readFileSync(new URL(page, root), 'utf8');
const examples = (page) => [...read(page).matchAll(/^```js\n(import .*?)^```/gms)].map(([, code]) => code);

function printed(t, code) {
  const env = { ...process.env, TMPDIR: tempDir(t) };
  const options = { cwd: root, env, input: code, encoding: 'utf8' };
  return execFileSync(process.execPath, ['--input-type=module'], options).trim().split('\n');
}

test('the README’s loop prints what the README says', (t) => {
  const levels = read('README.md')
    .match(/reminder levels `(.*?)`/)[1]
    .split(' ');
  assert.deepEqual(
    printed(t, examples('README.md')[0]),
    levels.map((level) => `${level} preview`),
  );
});

for (const page of ['tool-results', 'saved-output', 'completion-cap', 'provider-errors']) {
  test(`the examples in docs/${page}.md`, (t) => {
    const blocks = examples(`docs/${page}.md`);
    assert.ok(blocks.length > 0);
    for (const code of blocks) {
      const lines = printed(t, code);
      for (const [, line] of code.matchAll(/console\.log\(.*\); \/\/ (.*)/g))
        assert.ok(lines.includes(line), lines);
    }
  });
}

test('every link between pages leads to a file', () => {
  const pages = ['README.md', ...fs.readdirSync(new URL('docs', root)).map((page) => `docs/${page}`)];
  for (const page of pages) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      assert.ok(fs.existsSync(new URL(target, new URL(page, root))), `${page} links to ${target}`);
    }
  }
});

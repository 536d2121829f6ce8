import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { finalizeToolResult } from 'turnguard';
import { assertPrints, examples, pages, read, root } from './examples-in-docs.mjs';
import { tempDir } from './support.mjs';

describe('the examples', { concurrency: 2 }, () => {
  const all = pages.flatMap((page) => examples(page, 'js').map((code, at) => [`${page}, ${at + 1}`, code]));
  test('are found', () => assert.ok(all.length > 5));
  for (const [name, code] of all) {
    const args = ['--input-type=module', '--eval', code];
    test(name, (t) => assertPrints(t, code, process.execPath, args, { cwd: root }));
  }
});

test("the README's before and after is what the model is sent", async (t) => {
  const line = (_, n) =>
    n === 8000 ? 'ERROR no space left on device\n' : `INFO job ${n + 1} copied its rows\n`;
  const result = Array.from({ length: 16_000 }, line).join('');
  const request = { toolName: 'read_log', toolCallId: 'call_3', repeatCount: 3, outputDir: tempDir(t) };
  const { output } = (await finalizeToolResult({ ...request, result })).result;
  const [, size, shown] = read('README.md').match(/all ([\d,]+) characters.*?```text\n(.*?)```/s);
  assert.equal(size, result.length.toLocaleString('en'));
  for (const piece of shown.split('…')) assert.ok(output.includes(piece.trim()), piece);
});

const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

test('every link between pages leads to a file, and to a heading in it', () => {
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = new URL(file, new URL(page, root));
        if (!fs.existsSync(target)) return true;
        const headings = () => [...read(target).matchAll(/^#+ (.*)/gm)].map(([, it]) => anchorOf(it));
        return anchor && !headings().includes(anchor);
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.deepEqual(broken, []);
});

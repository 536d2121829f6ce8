import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { assertPrints, examples, pages, read, root } from './examples-in-docs.mjs';

describe('the examples', { concurrency: 2 }, () => {
  const all = pages.flatMap((page) => examples(page, 'js').map((code, at) => [`${page}, ${at + 1}`, code]));
  test('are found', () => assert.ok(all.length > 5));
  for (const [name, code] of all) {
    const args = ['--input-type=module', '--eval', code];
    test(name, (t) => assertPrints(t, code, process.execPath, args, { cwd: root }));
  }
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

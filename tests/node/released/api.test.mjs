// A program written against a release still compiles and loads. Its declarations are in tests/released.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { tempDir } from '../support.mjs';
import { compareDeclarations } from './breaks.mjs';

const require = createRequire(import.meta.url);
const pinned = fileURLToPath(new URL('../../released/declarations', import.meta.url));
const entries = JSON.parse(fs.readFileSync(path.join(pinned, 'entries.json'), 'utf8'));

test('every released entry point keeps its exports and their types', async (t) => {
  const compared = compareDeclarations(
    Object.entries(entries).map(([entry, file]) => [
      path.join(pinned, file),
      require.resolve(entry).replace(/\.js$/, '.d.ts'),
    ]),
  );
  for (const [index, entry] of Object.keys(entries).entries()) {
    await t.test(entry, async () => {
      const { breaks, values } = compared[index];
      assert.deepEqual(breaks, []);
      assert.notEqual(values.length, 0);
      for (const loaded of [require(entry), await import(entry)]) {
        for (const name of values) assert.notEqual(loaded[name], undefined, name);
      }
    });
  }
});

const RELEASED = `
  export type Event = { type: 'save'; path: string } | { type: 'reuse' };
  export interface Options { limit?: number; mode?: 'a' | 'b'; onEvent?: (event: Event) => void }
  export declare class Guard {
    constructor(options?: Options);
    run<Call extends { id: string }>(calls: readonly Call[], step?: number): Promise<{ last: Call; count: number }>;
  }
  export declare const TEXT: string;`;

/** What is replaced, by what, and the break that this is. */
const EDITS = [
  ['limit?: number;', 'limit?: number | string; observe?: boolean;'],
  ["| { type: 'reuse' }", "| { type: 'reuse'; id: string } | { type: 'stop' }"],
  ["'a' | 'b'", 'string'],
  ['step?: number', 'step?: number, more?: string'],
  ['count: number', 'count: number; total: number'],
  ['export declare const TEXT: string;', '', /^TEXT is gone/],
  ['export type Event', 'export {}; type Event', /^Event is gone/],
  ['limit?: number;', '', /^Options.limit is gone/m],
  ['limit?:', 'limit:', /^Guard\(0\).limit was number \| undefined, and is number/m],
  ['limit?: number;', 'limit?: number; name: string;', /^Guard\(0\).name is new and required/],
  ["'a' | 'b'", "'a'", /^Options.mode was/m],
  [" | { type: 'reuse' }", '', /^Event.type was "reuse"/m],
  ['path: string', 'path?: string', /^Guard\(0\).onEvent\(0\).path was string/],
  [', step?: number', '', /^Guard\(\).run\(1\) is gone/],
  ['readonly Call[]', 'Call[]', /^Guard\(\).run\(0\) differs in readonly/],
  ['{ id: string }', '{ id: number }', /^Guard\(\).run\(0\)<0>.id was string/],
  ['last: Call', 'last: { id: string }', /^Guard\(\).run\(\)<0>.last was Call/],
  ['count: number', 'count: number | null', /^Guard\(\).run\(\)<0>.count was number/],
];

test('the comparison passes additions and wider types, and fails the rest', async (t) => {
  const dir = tempDir(t);
  const write = (name, text) => {
    fs.writeFileSync(path.join(dir, `${name}.d.ts`), text);
    return path.join(dir, `${name}.d.ts`);
  };
  const old = write('old', RELEASED);
  const compared = compareDeclarations(
    EDITS.map(([from, to], n) => [old, write(n, RELEASED.replace(from, to))]),
  );
  for (const [index, [from, to, broken]] of EDITS.entries()) {
    await t.test(`${from} becomes ${to || 'nothing'}`, () => {
      assert.ok(RELEASED.includes(from));
      assert.match(compared[index].breaks.join('\n'), broken ?? /^$/);
    });
  }
});

// Holds the package's TypeScript types to core's: the same fields, of the same kinds.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { core } from '../types/core.mjs';
import { tempDir } from './support.mjs';

const inRoot = (file) => fileURLToPath(new URL(`../../${file}`, import.meta.url));
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const union = (words) => words.map((word) => `'${word}'`).join(' | ');

function sameFields(type, fields) {
  const each = Object.entries(fields).map(([name, kind]) => {
    const own = `NonNullable<${type}['${camel(name)}']>`;
    if (Array.isArray(kind)) return `Same<${own}, ${union(kind)}>`;
    return `Is<${own}, ${kind === 'other' ? 'unknown' : kind}>`;
  });
  return [`Same<keyof ${type}, ${union(Object.keys(fields).map(camel))}>`, ...each];
}

test('options, results, events and error codes are as core has them', (t) => {
  const claims = [
    ...Object.entries(core.structs).flatMap(([name, fields]) => sameFields(`tg.${name}`, fields)),
    ...Object.entries(core.events).flatMap(([type, fields]) =>
      sameFields(`Of<'${type}'>`, { type: 'string', ...fields }),
    ),
    `Same<tg.TurnGuardEvent['type'], ${union(Object.keys(core.events))}>`,
    `Same<tg.TurnGuardErrorCode, ${union(core.errorCodes)}>`,
  ];
  const lines = [
    `import type * as tg from ${JSON.stringify(inRoot('bindings-node/dist/index.js'))};`,
    'type Is<A, B> = [A] extends [B] ? true : false;',
    'type Same<A, B> = [A, B] extends [B, A] ? true : false;',
    'type Of<T, E = tg.TurnGuardEvent> = E extends { type: infer U } ? (T extends U ? E : never) : never;',
    // One claim is false, to show that a false one is caught.
    ...[...claims, 'Same<1, 2>'].map((claim) => `true satisfies ${claim};`),
  ];
  const dir = tempDir(t);
  fs.writeFileSync(path.join(dir, 'claims.ts'), lines.join('\n'));
  const args = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'claims.ts'];
  const { stdout } = spawnSync(process.execPath, [inRoot('node_modules/typescript/bin/tsc'), ...args], {
    cwd: dir,
    encoding: 'utf8',
  });
  const failed = [...stdout.matchAll(/^claims\.ts\((\d+),/gm)].map(([, line]) => lines[line - 1]);
  assert.deepEqual(failed, [lines.at(-1)], stdout);
});

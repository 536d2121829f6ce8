import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** A folder that is removed when test `t` ends. */
export function tempDir(t) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'turnguard-test-'));
  t.after(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Returns `object`, having checked that it has no key but these. */
export function only(object, ...keys) {
  const unknown = Object.keys(object).filter((key) => !keys.includes(key));
  assert.deepEqual(unknown, [], 'unknown fields');
  return object;
}

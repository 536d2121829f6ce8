import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';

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

/** Node's arguments to run `script`, which may await and has `turnguard` in scope. */
export function scriptArgs(script, ...args) {
  return [
    '--expose-gc',
    // A young generation that may grow makes the process's size jump by more than a leak would.
    '--max-semi-space-size=1',
    '-e',
    `const turnguard = require('turnguard'); (async () => { ${script} })();`,
    ...args,
  ];
}

export function startScript(script, ...args) {
  return spawn(process.execPath, scriptArgs(script, ...args), { stdio: ['ignore', 'pipe', 'inherit'] });
}

/** What `script` prints in a process of its own. */
export async function runScript(script, ...args) {
  return (await promisify(execFile)(process.execPath, scriptArgs(script, ...args))).stdout.trim();
}

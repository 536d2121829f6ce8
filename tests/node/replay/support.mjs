import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root } from '../../../scripts/tools.mjs';
import { tempDir } from '../support.mjs';

const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
export const command = path.join(root, manifest.bin.turnguard);

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** Runs `turnguard` in a new folder that holds `files`, which is also its home and its temp folder. */
export function turnguard(t, args, files = {}, input = '') {
  const cwd = tempDir(t);
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    fs.writeFileSync(path.join(cwd, name), text);
  }
  const listing = () => fs.readdirSync(cwd, { recursive: true });
  const [before, env] = [listing(), { ...process.env, HOME: cwd, TMPDIR: cwd }];
  const ran = spawnSync(process.execPath, [command, ...args], { cwd, env, input, encoding: 'utf8' });
  assert.deepEqual(listing(), before, 'a replay writes no file');
  return ran;
}

/** The report on a log, of which nothing may be skipped. */
export function reportOn(t, log, ...flags) {
  const text = Array.isArray(log) ? jsonLines(log) : log;
  const { status, stdout, stderr } = turnguard(t, ['replay', '--json', ...flags, 'log'], { log: text });
  assert.deepEqual([status, stderr], [0, '']);
  return JSON.parse(stdout);
}

/** For each conversation: its requests, and the last request and those saved of each loop. */
export const outline = ({ conversations }) =>
  conversations.map(({ requests, stops }) => [
    requests,
    ...stops.map(({ lastRequest, requestsSaved }) => [lastRequest, requestsSaved]),
  ]);

/** Every request of a Chat conversation of `steps` calls. By default they are a loop. */
export function chatRequests(steps, { task = 'Go.', id = (n) => `c${n}`, args = () => ({}), output } = {}) {
  const tools = [{ type: 'function', function: { name: 'read' } }];
  const step = (n) => [
    {
      role: 'assistant',
      tool_calls: [
        { id: id(n), type: 'function', function: { name: 'read', arguments: JSON.stringify(args(n)) } },
      ],
    },
    { role: 'tool', tool_call_id: id(n), content: output?.(n) ?? 'The file is empty.' },
  ];
  const history = [{ role: 'user', content: task }, ...times(steps, step).flat()];
  return times(steps + 1, (n) => ({ model: 'gpt-5', tools, messages: history.slice(0, 2 * n + 1) }));
}

/** Twenty repeats take 21 requests, and the guard would have made the 13th the last. */
export const LOOP = [21, [13, 8]];

// Writes snapshots-VERSION.json, and saved/, with the built package in the folder that is named.

const fs = require('node:fs');
const path = require('node:path');

const { TurnGuard, finalizeToolResult } = require(path.resolve(process.argv[2]));
const { version } = require(path.resolve(process.argv[2], 'package.json'));

const call = (name, args, output, more) => ({ id: 'c', name, args, result: { output, ...more } });
const same = (output) => () => call('Read', { path: 'a.log' }, output);
const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0KGgo=' } };
const consecutive = { policy: 'consecutive' };
const stamp = (n) => `2031-01-31T10:${10 + n}:00Z`;
/** Two calls in turn, which shows what varies under both, and then the first alone. */
const twoThenOne = (answer) => (n) => {
  const job = n < 4 && n % 2 ? 'deploy' : 'build';
  const state = { build: 'compiler: idle\nqueue: empty', deploy: 'hosts: two\nrollout: paused' }[job];
  return call('Bash', { command: `status ${job}` }, answer(state, n));
};

/** A name, the steps before the snapshot, the call of step n, the options, and when to `forget()`. */
const turns = [
  ['fresh', 0, same('nothing new')],
  ['one call, before its first reminder', 2, same('nothing new')],
  ['one call, in mid-loop', 4, same('nothing new')],
  ['one call, a step before the stop', 11, same('nothing new')],
  ['stopped', 12, same('nothing new')],
  ['a cycle', 6, (n) => call('Read', { path: `${n % 2}.log` }, `the text of ${'ab'[n % 2]}`)],
  [
    'a flagged wall',
    4,
    (n) => call('Read', { path: `try${n}.txt` }, `try${n}.txt does not exist`, { isError: true }),
  ],
  ['a wall that is not flagged', 4, (n) => call('Bash', { command: `make t${n}` }, 'Error: no Makefile')],
  [
    'answers with timestamps',
    4,
    (n) => call('Bash', { command: 'status' }, `2031-01-31T10:00:0${n}Z pid=81${n} pending after 0.9${n}s`),
  ],
  ['answers with digits that stay', 4, same('3 tests passed, 2 skipped\nsrc/a.py:12\n')],
  ['a structured answer', 4, same({ rows: [{ id: 1, name: 'é😀' }], more: false })],
  ['an answer with an image', 4, same([{ type: 'text', text: 'the screen' }, image])],
  ['arguments as raw text', 4, () => call('Bash', '{"b": [1.0, null], "a": "é"}', 'ok')],
  [
    'ignored arguments',
    4,
    (n) => call('Bash', { command: 'ls', why: `reason ${n}` }, 'a.txt'),
    { tools: { Bash: { ignoreArgs: ['why'] } } },
  ],
  ['changing answers', 16, (n) => call('Next', {}, `page ${n} says ${'abcdefghijklmnopq'[n]}`)],
  ['a stall of searches', 4, (n) => call('Grep', { pattern: `name${'abcde'[n]}` }, 'No matches')],
  ['a stamp that was learned to be noise', 7, twoThenOne((state, n) => `checked: ${stamp(n)}\n${state}`)],
  [
    'a counter that was learned to be noise',
    7,
    twoThenOne((state, n) => `${state}\nTokens used: ${900 + 40 * n}`),
  ],
  ['a stamp that may be news', 4, (n) => call('Clock', {}, `now: ${stamp(n)}`)],
  ['a polling tool', 4, same('nothing new'), { tools: { Read: { polling: true } } }],
  ['just after forget()', 2, same('nothing new'), {}, 2],
  ['a loop after forget()', 6, same('nothing new'), {}, 2],
  ['consecutive: fresh', 0, same('nothing new'), consecutive],
  ['consecutive: in mid-loop', 4, (n) => call('Read', { path: 'a.log' }, `line ${n}`), consecutive],
  ['consecutive: a step before the stop', 11, same('nothing new'), consecutive],
  ['consecutive: stopped', 12, same('nothing new'), consecutive],
];

async function record([name, steps, callOf, options = {}, forgetsAfter]) {
  const guard = new TurnGuard(options);
  const step = (n) => {
    const { result, ...made } = callOf(n);
    return guard.runStep([made], () => result);
  };
  for (let n = 0; n < steps; n++) {
    await step(n);
    if (n + 1 === forgetsAfter) guard.forget();
  }
  const [snapshot, stopped] = [guard.snapshot(), guard.stopped];
  const { results, stopTurn } = await step(steps);
  const { level = 0, count, pattern } = results[0].reminder ?? {};
  const expect = { stopped, level, count, pattern, stopTurn };
  return { name, options, snapshot, next: callOf(steps), expect };
}

async function main() {
  const cases = await Promise.all(turns.map(record));
  fs.writeFileSync(
    path.join(__dirname, `../snapshots-${version}.json`),
    `${JSON.stringify(cases, null, 2)}\n`,
  );

  const result = Array.from({ length: 200 }, (_, n) => `line ${n + 1} é😀\n`).join('');
  const outputDir = path.join(__dirname, '../saved');
  await finalizeToolResult({ toolName: 'Bash', toolCallId: 'c', result, maxChars: 1_000, outputDir });
}

main();

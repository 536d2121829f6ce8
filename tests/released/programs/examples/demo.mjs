// Four ways to lose a turn, and what the model is sent instead. No model is called.
// `npm run demo -- FILE` prints the preview of a file of your own.

import fs from 'node:fs';
import { CapGuard, finalizeToolResult, prepareRequest } from 'turnguard';

const WINDOW = 32_000;

function sampleLog(name, lines) {
  const line = (_, n) =>
    `INFO  ${name} job ${n + 1} copied ${100 + ((n * 37) % 900)} rows to the warehouse\n`;
  return Array.from({ length: lines }, line).join('');
}

/** A Chat Completions request, after one `read` for each pair of a path and its text. */
function requestAfter(reads) {
  const steps = reads.flatMap(([path, content], n) => {
    const call = {
      id: `call_${n}`,
      type: 'function',
      function: { name: 'read', arguments: `{"path":"${path}"}` },
    };
    return [
      { role: 'assistant', tool_calls: [call] },
      { role: 'tool', tool_call_id: call.id, content },
    ];
  });
  const tools = [{ type: 'function', function: { name: 'read' } }];
  return { model: 'gpt-5', tools, messages: [{ role: 'user', content: 'Why did it fail?' }, ...steps] };
}

async function preview(output) {
  const { result } = await finalizeToolResult({ toolName: 'read', toolCallId: 'call_0', result: { output } });
  return result.output;
}

async function showLoop() {
  console.log('A loop: the model reads the same file again and again.');
  let level = 0;
  for (let step = 1; ; step++) {
    const { body, stopTurn, events } = await prepareRequest(
      requestAfter(Array(step).fill(['a.txt', 'empty'])),
    );
    if (stopTurn) return console.log(`  step ${step}: stopped, with tool_choice "${body.tool_choice}"`);
    const reached = events.findLast(({ type }) => type === 'repeat')?.level ?? 0;
    if (reached > level)
      console.log(`  step ${step}: ${body.messages.at(-1).content.split('\n')[1].slice(0, 84)}...`);
    level = reached;
  }
}

async function showFailure() {
  const log = `${sampleLog('orders', 4000)}ERROR no space left on device\n${sampleLog('users', 4000)}`;
  const sent = await preview(log);
  console.log(
    `\nA long log: of ${log.length} characters the model is sent ${sent.length}, with these lines.`,
  );
  for (const line of sent.match(/^.*(output_path:|ERROR).*/gm)) console.log(`  ${line}`);
}

async function showLongTurn() {
  console.log(`\nA long turn: 60 reads of 10 KB, in a window of ${WINDOW} tokens.`);
  const reads = Array.from({ length: 60 }, (_, n) => [`${n}.log`, sampleLog(`table_${n}`, 180)]);
  const { body, events } = await prepareRequest(requestAfter(reads), { maxContextTokens: WINDOW });
  const [before, after] = [requestAfter(reads), body].map((it) =>
    Math.round(JSON.stringify(it).length / 1000),
  );
  const batches = events.filter(({ type }) => type === 'cleared').length;
  console.log(`  the last request has ${after} KB instead of ${before} KB`);
  console.log(`  old results were saved in ${batches} batches, and every other request only appended`);
}

async function showCap() {
  console.log('\nA cap that the server refuses.');
  await new CapGuard({ provider: 'openai', model: 'gpt-4o', maxOutputSize: 65_536, env: {} }).send(
    {},
    (params) => {
      const isRefused = params.max_tokens > 16_384;
      console.log(`  max_tokens ${params.max_tokens}: ${isRefused ? 'refused' : 'answered'}`);
      if (isRefused)
        throw new Error('max_tokens is too large. This model supports at most 16384 completion tokens.');
    },
  );
}

function readText(file) {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
  } catch (error) {
    console.error(`Cannot read ${file} as UTF-8 text: ${error.message}`);
    process.exit(1);
  }
}

const [file, ...others] = process.argv.slice(2);
if (others.length > 0) {
  console.error('The demo reads one file. Quote a path that has spaces.');
  process.exit(2);
}
if (file !== undefined) console.log(await preview(readText(file)));
else for (const show of [showLoop, showFailure, showLongTurn, showCap]) await show();

// Prints what turnguard would have done to requests that you have recorded. No model is called.
//
//     node examples/replay.mjs [--window TOKENS] FILE...
//
// A file holds one request body, a list of them, or one a line. A request holds its whole history, so
// give the last of each conversation.

import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { estimateTokens, prepareRequest, SAVED_OUTPUT_TOOL } from 'turnguard';

function bodiesIn(file) {
  const text = new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim());
  const isOneALine = lines.every((line) => /^\s*\{.*\}\s*$/s.test(line));
  return (isOneALine ? lines : [text]).flatMap((json) => JSON.parse(json));
}

async function replay(body, maxContextTokens) {
  // As if the model could page, and with a store that keeps nothing.
  const options = { maxContextTokens, readTool: SAVED_OUTPUT_TOOL.readTool, store: (name) => name };
  const { body: sent, events } = await prepareRequest(body, options);
  const count = (isCounted) => events.filter(isCounted).length;
  const stop = events.find(({ type }) => type === 'stop');
  return {
    reminders: count(({ type, level }) => type === 'repeat' && level > 0),
    stopped: stop ? `${stop.toolName}: ${stop.pattern}` : 'no',
    'steps saved': stop ? await stepsAfterStops(body, options) : 0,
    'outputs saved': count(({ type }) => type === 'save'),
    tokens: estimateTokens(body),
    'tokens saved': estimateTokens(body) - estimateTokens(sent),
  };
}

/** Counts the recorded replies that made calls, where the guard would have asked for an answer. */
async function stepsAfterStops(body, options) {
  const key = ['messages', 'input', 'contents'].find((it) => it in body);
  const calls = (message) =>
    /"(tool_calls|tool_use|function_call|functionCall)"/.test(JSON.stringify(message));
  let steps = 0;
  for (const [at, message] of body[key].entries()) {
    if (at === 0 || !calls(message) || calls(body[key][at - 1])) continue;
    if ((await prepareRequest({ ...body, [key]: body[key].slice(0, at) }, options)).stopTurn) steps += 1;
  }
  return steps;
}

function complain(about, error) {
  console.error(`${about}: ${error.message}`);
  process.exitCode = 1;
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { window: { type: 'string' } },
  });
  if (positionals.length === 0) throw new Error('name a file of request bodies, as JSON or JSON Lines');
  const window = values.window && Number(values.window);
  if (Number.isNaN(window)) throw new Error(`--window takes digits, but is "${values.window}"`);
  const rows = {};
  for (const file of positionals) {
    try {
      for (const [at, body] of bodiesIn(file).entries()) {
        const name = `${file} #${at + 1}`;
        await replay(body, window).then(
          (row) => Object.assign(rows, { [name]: row }),
          (error) => complain(name, error),
        );
      }
    } catch (error) {
      complain(file, error);
    }
  }
  const total = (column) => Object.values(rows).reduce((sum, row) => sum + row[column], 0);
  const stopped = Object.values(rows).filter((row) => row.stopped !== 'no').length;
  console.table(rows);
  console.log(
    `loops stopped: ${stopped}, steps saved: ${total('steps saved')}, tokens saved: ${total('tokens saved')}`,
  );
}

await main().catch((error) => complain('replay', error));

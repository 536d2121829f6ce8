import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as turnguard from 'turnguard';
import { only } from '../support.mjs';

const { TurnGuard } = turnguard;

/** Plays one step, whose calls carry the results that their tools return. */
function playStep(guard, calls) {
  for (const call of calls) only(call, 'id', 'name', 'args', 'polling', 'dedupe', 'cutOff', 'result');
  const ran = [];
  const execute = (call) => {
    ran.push(call);
    return call.result;
  };
  const numbered = calls.map((call, index) => ({ id: String(index + 1), ...call }));
  return guard.runStep(numbered, execute).then((step) => ({ ...step, ran: ran.map(({ id }) => id) }));
}

export async function finalizeToolResult(input, dir) {
  const done = await turnguard.finalizeToolResult(input);
  const files = fs.readdirSync(dir).map((name) => fs.readFileSync(`${dir}/${name}`, 'utf8'));
  return { ...done, files };
}

export async function guard(input) {
  const { options, snapshot, actions } = only(input, 'options', 'snapshot', 'actions');
  const events = [];
  const all = { ...options, onEvent: ({ charsAfter: _, ...event }) => events.push(event) };
  const guard = snapshot === undefined ? new TurnGuard(all) : TurnGuard.restore(snapshot, all);
  const returns = [];
  for (const [method, ...args] of actions) {
    const value = await (method === 'runStep' ? playStep(guard, ...args) : guard[method](...args));
    if (value !== undefined) returns.push(value);
  }
  return { returns, events, stopped: guard.stopped };
}

async function trace({ options, steps }, restoring) {
  let guard = new TurnGuard(options);
  const lines = [];
  for (const step of steps.flatMap((step) => Array(only(step, 'times', 'calls').times ?? 1).fill(step))) {
    const { results, ran, stopTurn } = await playStep(guard, step.calls);
    const reminders = results.flatMap(({ reminder: it }) =>
      it ? `level ${it.level} ${it.pattern} ${it.count}` : [],
    );
    lines.push([`ran ${ran.length}`, ...reminders, ...(stopTurn ? ['stop'] : [])].join(', '));
    if (restoring) guard = TurnGuard.restore(guard.snapshot(), options);
  }
  return lines;
}

export async function loop(input) {
  const lines = await trace(only(input, 'options', 'steps'), false);
  assert.deepEqual(await trace(input, true), lines, 'a guard restored after every step');
  return Object.fromEntries(
    lines.map((line, index) => [index + 1, line]).filter(([, line]) => line !== 'ran 1'),
  );
}

export async function isRepeat(input) {
  const { options, first, second } = only(input, 'options', 'first', 'second');
  const guard = new TurnGuard({ ...options, thresholds: { remind: [2, 5, 8] } });
  await playStep(guard, [first]);
  return (await playStep(guard, [second])).results[0].reminder !== undefined;
}

export async function shownStep(input, outputDir) {
  const { options, calls, times = 1 } = only(input, 'options', 'calls', 'times');
  const guard = new TurnGuard({ ...options, outputDir });
  const step = calls.map(({ name, output }, args) => ({ name, args, result: { output } }));
  let results;
  for (let time = 0; time < times; time++) ({ results } = await playStep(guard, step));
  const hide = (_, it) =>
    typeof it === 'string' && it.startsWith('Tool output exceeded') ? '<preview>' : it;
  return {
    outputs: results.map(({ result: { output } }, index) =>
      output === calls[index].output ? output : JSON.parse(JSON.stringify(output, hide)),
    ),
    files: results.flatMap(({ saved }) => (saved ? fs.readFileSync(saved.path, 'utf8') : [])),
  };
}

export async function readSavedOutput(input, outputDir) {
  const { text, args } = only(input, 'text', 'args');
  await turnguard.finalizeToolResult({ toolName: 't', toolCallId: '', result: text, maxChars: 1, outputDir });
  return turnguard.runSavedOutputTool(args, { outputDir });
}

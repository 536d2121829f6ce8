// Whether long runs fit a window, what they cost, and how often the model needed what was hidden.
// It measures the bodies that would be sent, so that no figure rests on the guard's own count.

import { prepareRequest, SAVED_OUTPUT_TOOL } from 'turnguard';
import { ratio, sum } from './numbers.mjs';
import { argumentValues, commonValues, resultValues, unescaped } from './values.mjs';

const WINDOWS = [16_384, 32_768, 131_072];
const CHARS_PER_TOKEN = 4;
/** Anthropic's prices for a token that is read from the cache, and for one that is written to it. */
const [CACHE_READ, CACHE_WRITE] = [0.1, 1.25];

/**
 * The Chat request after each step. `results` are the outputs that it adds, and `needs` the values
 * of earlier results that the model used next, if it made another call.
 */
function requestsOf({ turns }, common) {
  const names = new Set(turns.flat(2).map((call) => call.name)).add(SAVED_OUTPUT_TOOL.name);
  const tools = [...names].map((name) => ({
    type: 'function',
    function: { name, parameters: { type: 'object' } },
  }));
  const history = [{ role: 'system', content: 'You are an agent with tools.' }];
  const [requests, returned] = [[], new Set()];
  for (const [number, steps] of turns.entries()) {
    history.push({ role: 'user', content: `Here is task ${number + 1}.` });
    for (const step of steps) {
      const previous = requests.at(-1);
      if (previous) previous.needs = argumentValues(step).filter((it) => returned.has(it) && !common.has(it));
      for (const value of resultValues(step)) returned.add(value);

      const idOf = (at) => `call_${requests.length}_${at}`;
      const tool_calls = step.map(({ name, args }, at) => ({
        id: idOf(at),
        type: 'function',
        function: { name, arguments: JSON.stringify(typeof args === 'object' ? args : { input: args }) },
      }));
      const results = step.map(({ output }, at) => ({
        role: 'tool',
        tool_call_id: idOf(at),
        content: output,
      }));
      history.push({ role: 'assistant', content: step[0].text ?? null, tool_calls }, ...results);
      requests.push({ body: { model: 'gpt-4.1', tools, messages: [...history] }, results });
    }
  }
  return requests;
}

/** The guard leaves most messages the same objects from request to request. */
function remembering(compute) {
  const known = new WeakMap();
  return (object) => known.get(object) ?? known.set(object, compute(object)).get(object);
}
const jsonOf = remembering(JSON.stringify);
const textOf = remembering((message) => unescaped(jsonOf(message)));

async function play(requests, prepare) {
  const run = { peak: 0, bill: 0, requests: 0, appending: 0, results: 0, whole: 0, steps: 0, missing: 0 };
  let previous = [];
  for (const { body, results, needs } of requests) {
    const { body: sent, stopTurn } = await prepare(body);
    const pieces = [sent.tools, ...sent.messages].map(jsonOf);
    let shared = 0;
    while (shared < previous.length && previous[shared] === pieces[shared]) shared += 1;
    const tokensOf = (list) => sum(list, (piece) => piece.length) / CHARS_PER_TOKEN;
    run.peak = Math.max(run.peak, tokensOf(pieces));
    run.bill += CACHE_READ * tokensOf(pieces.slice(0, shared)) + CACHE_WRITE * tokensOf(pieces.slice(shared));
    run.requests += 1;
    run.appending += Number(shared === previous.length);
    previous = pieces;

    const shownFor = (id) => sent.messages.findLast((message) => message.tool_call_id === id)?.content;
    run.results += results.length;
    run.whole += results.filter((it) => shownFor(it.tool_call_id)?.includes(it.content)).length;
    if (stopTurn) break;
    if (!needs) continue;
    run.steps += 1;
    run.missing += Number(needs.some((it) => !sent.messages.some((message) => textOf(message).includes(it))));
  }
  return run;
}

/** Plays `runs`. Which values are common is learned from `allRuns`, of which they may be a sample. */
export async function scoreWindows(runs, allRuns) {
  const common = commonValues(allRuns);
  const played = [];
  for (const run of runs) {
    const requests = requestsOf(run, common);
    const row = { unguarded: await play(requests, (body) => ({ body })) };
    for (const window of WINDOWS) {
      row[window] = await play(requests, (body) => prepareRequest(body, { maxContextTokens: window }));
    }
    played.push(row);
  }

  const column = (window) => {
    const total = (rows, side, field) => sum(rows, (row) => row[side][field]);
    const share = (part, whole) => ratio(total(played, window, part), total(played, window, whole));
    const fitting = played.filter((row) => row.unguarded.peak <= window);
    return {
      runs: played.length,
      'overflow with no guard': played.length - fitting.length,
      'overflow with it': sum(played, (row) => row[window].peak > window),
      'requests that only append': share('appending', 'requests'),
      'results first shown whole': share('whole', 'results'),
      'bill of runs that fit anyway': ratio(
        total(fitting, window, 'bill'),
        total(fitting, 'unguarded', 'bill'),
      ),
      'steps that needed something hidden': share('missing', 'steps'),
    };
  };
  return Object.fromEntries(WINDOWS.map((window) => [window, column(window)]));
}

// One table of scenarios. Every way in plays each against this server, and must reach the same outcome.
//
// Run by itself, it prints its address. Then, for a run with any name RUN:
//   GET  /                                    the scenarios, as below
//   POST /SCENARIO/RUN/v1/chat/completions    the model
//   POST /SCENARIO/RUN/look                   the tool: takes `{ path }`, and gives its output
//   GET  /SCENARIO/RUN/counts                 the `toolRuns` and `refusals` so far

import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { APIS } from '../servers/apis.mjs';
import { ANSWER, textAt } from '../servers/model-server.mjs';

const chat = APIS.find(({ path }) => path === '/chat/completions');
const MOST_REQUESTS = 40;
const NEEDLE = 'row 9000: the needle';
/** Stands for the package's `STOPPED_TEXT`, which this file cannot import where only Python is built. */
const STOPPED = 'STOPPED_TEXT';

const callOf = (name, args) => ({ call: { name, args: JSON.stringify(args) } });
const look = (path) => callOf('look', { path });
const loops = ({ forbidsCalls }) => (forbidsCalls ? ANSWER : look('a'));
const looksAt = (count, pathOf) => (request) =>
  request.forbidsCalls || request.calls >= count ? ANSWER : look(pathOf(request.calls));

/**
 * `model(request)` is as in model-server.mjs, and `request.calls` counts its calls so far. `expect` has
 * the run's last `text`, its `toolRuns`, and the requests that the server refused. `lostCall` begins the
 * history with a call that has no result. A scenario that `needsRequest` is not for `TurnGuard`, which
 * sees none.
 */
export const SCENARIOS = {
  loop: { model: loops, expect: { text: ANSWER, toolRuns: 12, refusals: 0 } },
  'answer-like-a-placeholder': {
    model: loops,
    tool: () => 'Removed 0 results',
    expect: { text: ANSWER, toolRuns: 12, refusals: 0 },
  },
  'calls-differ-by-a-lone-surrogate': {
    model: looksAt(14, (n) => String.fromCharCode(0xd800 + n)),
    expect: { text: ANSWER, toolRuns: 14, refusals: 0 },
  },
  'max-steps': {
    options: { maxSteps: 5 },
    model: looksAt(20, String),
    tool: (path) => `file ${path}`,
    expect: { text: ANSWER, toolRuns: 5, refusals: 0 },
  },
  'large-result-read-back': {
    model({ results: [preview, page] }) {
      if (page) return page.includes(NEEDLE) && preview.length < 12_000 ? ANSWER : page;
      const path = preview?.match(/output_path: (\S+)/)?.[1];
      return preview ? callOf('read_saved_output', { path, pattern: 'row 9000:' }) : look('log');
    },
    tool: () => Array.from({ length: 20_000 }, (_, n) => (n === 9000 ? NEEDLE : `row ${n}: hay`)).join('\n'),
    expect: { text: ANSWER, toolRuns: 1, refusals: 0 },
  },
  'tool-choice-ignored': {
    needsRequest: true,
    model: () => look('a'),
    expect: { text: STOPPED, toolRuns: 12, refusals: 0 },
  },
  'tool-choice-refused': {
    needsRequest: true,
    model: ({ forbidsCalls }) =>
      forbidsCalls ? { refusal: 'Tool choice is none, but model called a tool' } : look('a'),
    expect: { text: STOPPED, toolRuns: 12, refusals: 1 },
  },
  'overflow-names-the-window': {
    needsRequest: true,
    model(request) {
      const tokens = JSON.stringify(request.history).length >> 2;
      const refusal = `prompt is too long: ${tokens} tokens > 20000 maximum`;
      return tokens > 20_000 ? { refusal } : looksAt(16, String)(request);
    },
    tool: textAt,
    expect: { text: ANSWER, toolRuns: 16, refusals: 1 },
  },
  'call-without-a-result': {
    needsRequest: true,
    lostCall: { id: 'lost', name: 'look', args: '{"path":"a"}' },
    model: () => ANSWER,
    expect: { text: ANSWER, toolRuns: 0, refusals: 0 },
  },
};

function unansweredCall(messages) {
  const answered = new Set(messages.map((message) => message.tool_call_id));
  return messages.flatMap((message) => message.tool_calls ?? []).find(({ id }) => !answered.has(id));
}

function complete({ model }, run, body) {
  run.requests += 1;
  const lost = unansweredCall(body.messages);
  const refusal = lost ? `${lost.id} has no result` : run.requests > MOST_REQUESTS && 'nothing ended the run';
  const given = refusal ? { refusal } : model({ ...chat.read(body), calls: run.calls });
  const reply = { id: `call_${run.requests}`, ...(typeof given === 'string' ? { text: given } : given) };
  if (reply.call) run.calls += 1;
  if (!reply.refusal) return [200, { ...chat.whole(reply), model: body.model }];
  run.refusals += 1;
  return [400, { error: { message: reply.refusal, type: 'invalid_request_error' } }];
}

export async function serveScenarios() {
  const runs = {};
  async function answer(request) {
    const [, name, id, action] = request.url.split('/');
    if (!name) return [200, SCENARIOS];
    runs[`${name}/${id}`] ??= { requests: 0, calls: 0, toolRuns: 0, refusals: 0 };
    const [scenario, run] = [SCENARIOS[name], runs[`${name}/${id}`]];
    if (action === 'counts') return [200, { toolRuns: run.toolRuns, refusals: run.refusals }];
    const body = await json(request);
    if (action !== 'look') return complete(scenario, run, body);
    run.toolRuns += 1;
    return [200, scenario.tool?.(body.path) ?? 'Nothing new.'];
  }
  const server = http.createServer(async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await serveScenarios()).url);

// A loopback server for the APIs in apis.mjs. Its model is a function of the request.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { APIS } from './apis.mjs';

/** A reply that `rests` sends this many events, and then waits for the client to hang up. */
const EVENTS_BEFORE_REST = 250;

/**
 * `model(request)` gives a reply, the text of one, or `{ refusal }` for a 400. `requests` collects what
 * each API reads, with the `body`, the `refusal` that it got, and a promise that it has `closed`.
 */
export async function serveModel(model) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    // A gateway asks for the list of models.
    if (incoming.method !== 'POST') return void response.writeHead(404).end();
    const [body, api] = [await json(incoming), APIS.find(({ path }) => incoming.url.includes(path))];
    const request = { ...api.read(body), body, closed: once(response, 'close') };
    const id = `call_${requests.push(request)}`;
    const given = model(request);
    const reply = { id, ...(typeof given === 'string' ? { text: given } : given) };
    request.refusal = api.refusal?.(body) ?? reply.refusal;
    if (request.refusal || !(body.stream || incoming.url.includes('alt=sse'))) {
      const error = { type: 'invalid_request_error', code: 400, message: request.refusal };
      response.writeHead(request.refusal ? 400 : 200, { 'content-type': 'application/json' });
      response.end(
        JSON.stringify(
          request.refusal ? { type: 'error', error } : { model: body.model, ...api.whole(reply, body) },
        ),
      );
      return;
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.events(reply, body).slice(0, reply.rests ? EVENTS_BEFORE_REST : undefined)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    if (!reply.rests) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** The same, until test `t` ends. */
export async function serveFor(t, model) {
  const server = await serveModel(model);
  t.after(server.close);
  return server;
}

export const ANSWER = 'The disk is full.';
export const read = (path) => ({ call: { name: 'read', args: JSON.stringify({ path }) } });
export const neverListens = ({ forbidsCalls }) => (forbidsCalls ? ANSWER : read('a'));
export const runsAway = () => ({ text: 'Let me check the log once more. '.repeat(2000), rests: true });

/** Makes `steps` honest reads of different paths, whatever has been cleared. */
export function readsOn(steps) {
  let step = 0;
  return () => (step < steps ? read(`part ${step++}`) : ANSWER);
}

export const textAt = (path) =>
  Array.from({ length: 300 }, (_, n) => `${path}, row ${n}: all is well`).join('\n');

export const reminded = ({ results }) =>
  results.map((it) => (it.includes('<system-reminder>') ? 'R' : '.')).join('');

export function assertAppendOnly(requests) {
  for (const [at, { history, tools, refusal }] of requests.entries()) {
    const before = requests[at - 1] ?? { history: [], tools };
    assert.deepEqual(
      [refusal, tools, history.slice(0, before.history.length)],
      [undefined, before.tools, before.history],
    );
  }
}

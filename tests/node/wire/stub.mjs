// A guard in front of a function, for what a test must spell byte by byte.

import { guardFetch } from 'turnguard/fetch';

export const ROUTES = {
  chat: '/v1/chat/completions',
  responses: '/v1/responses',
  anthropic: '/v1/messages',
  gemini: '/v1beta/models/m:generateContent',
};

/** `respond(body, index, init)` gives each response. `post` reads all of the one that the caller gets. */
export function stub(respond, options) {
  const [sent, events] = [[], []];
  const fetch = guardFetch({
    ...options,
    onEvent: (event) => events.push(event),
    fetch: async (_, init) => respond(JSON.parse(init.body), sent.push(JSON.parse(init.body)) - 1, init),
  });
  const open = (route, body, init) =>
    fetch(`http://127.0.0.1${ROUTES[route] ?? route}`, {
      method: 'POST',
      body: JSON.stringify(body),
      ...init,
    });
  const post = async (...request) => (await open(...request)).text();
  return { fetch, open, post, sent, events, types: () => events.map(({ type }) => type) };
}

export const sse = (data) => `${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
export const eventsIn = (text) => [...text.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));

/** Sends the next of `chunks` whenever one is asked for. */
export function streamOf(chunks) {
  const rest = chunks[Symbol.iterator]();
  const pull = (controller) => {
    const { value, done } = rest.next();
    if (done) controller.close();
    else controller.enqueue(Buffer.from(value));
  };
  const headers = { 'content-type': 'text/event-stream' };
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { headers });
}

export const delta = (delta, finish_reason) =>
  sse({ id: 'r', choices: [{ index: 0, delta, finish_reason }] });
export const completion = (content, finish_reason = 'stop', usage = undefined) =>
  Response.json({ choices: [{ message: { content }, finish_reason }], usage });

/** A Chat request of `steps` calls. `outputOf(step)` gives each result. */
export function chatRequest(steps, outputOf, more) {
  const step = (_, n) => [
    {
      role: 'assistant',
      tool_calls: [{ id: `c${n}`, function: { name: 'read', arguments: `{"part":${n}}` } }],
    },
    { role: 'tool', tool_call_id: `c${n}`, content: outputOf(n) },
  ];
  const messages = [{ role: 'user', content: 'Go.' }, ...Array.from({ length: steps }, step).flat()];
  return { model: 'm', messages, tools: [{ type: 'function', function: { name: 'read' } }], ...more };
}

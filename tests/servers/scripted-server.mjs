// A loopback server whose answers a test scripts.

import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * Serves until test `t` ends. `reply(body, index)` gives the message of a 400, a list of events to
 * stream, or a JSON body. `bodies` collects the requests.
 */
export async function serve(t, reply) {
  const bodies = [];
  const server = http.createServer(async (request, response) => {
    const body = await json(request);
    const answer = reply(body, bodies.push(body) - 1);
    if (Array.isArray(answer)) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(answer.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
      return;
    }
    const refuses = typeof answer === 'string';
    response.writeHead(refuses ? 400 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(refuses ? { error: { message: answer } } : answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, bodies };
}

/** OpenAI's chat answer to `body`: a text, or a call `{ name, arguments }`. */
export function chatAnswer(body, reply, usage) {
  const isText = typeof reply === 'string';
  const tool_calls = [{ index: 0, id: `call_${body.messages.length}`, type: 'function', function: reply }];
  const message = { role: 'assistant', ...(isText ? { content: reply } : { tool_calls }) };
  const choice = {
    index: 0,
    [body.stream ? 'delta' : 'message']: message,
    finish_reason: isText ? 'stop' : 'tool_calls',
  };
  const answer = { id: 'scripted', choices: [choice], usage };
  return body.stream ? [answer] : answer;
}

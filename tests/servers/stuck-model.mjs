// The model that the manual's examples talk to. It calls its first tool for as long as it may, so an
// example ends only if its guard works. It speaks Chat Completions, Responses and Messages, unstreamed.
// Run by itself, it prints the variables that lead the providers' SDKs to it, as one line of JSON.

import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const ANSWER = 'The disk is full.';
const MOST_STEPS = 15;
const SAMPLES = { string: 'build.log', integer: 1, number: 1, boolean: true, array: [], object: {} };

const formats = {
  '/v1/chat/completions': (id, call) => ({
    id,
    object: 'chat.completion',
    created: 0,
    choices: [
      {
        index: 0,
        finish_reason: call ? 'tool_calls' : 'stop',
        message: call
          ? { role: 'assistant', content: null, tool_calls: [{ id, type: 'function', function: call }] }
          : { role: 'assistant', content: ANSWER },
      },
    ],
  }),
  '/v1/responses': (id, call) => ({
    id,
    object: 'response',
    created_at: 0,
    status: 'completed',
    output: [
      call
        ? { id, type: 'function_call', status: 'completed', call_id: id, ...call }
        : {
            id,
            type: 'message',
            status: 'completed',
            role: 'assistant',
            content: [{ type: 'output_text', text: ANSWER, annotations: [] }],
          },
    ],
  }),
  '/v1/messages': (id, call) => ({
    id,
    type: 'message',
    role: 'assistant',
    stop_reason: call ? 'tool_use' : 'end_turn',
    content: [
      call
        ? { type: 'tool_use', id, name: call.name, input: JSON.parse(call.arguments) }
        : { type: 'text', text: ANSWER },
    ],
    usage: { input_tokens: 0, output_tokens: 0 },
  }),
};

function nextCall({ tools: [offered] = [], tool_choice: choice }) {
  if (!offered || (choice?.type ?? choice) === 'none') return undefined;
  const tool = offered.function ?? offered;
  const { properties = {} } = tool.parameters ?? tool.input_schema ?? {};
  const args = Object.entries(properties).map(([name, { type }]) => [name, SAMPLES[type]]);
  return { name: tool.name, arguments: JSON.stringify(Object.fromEntries(args)) };
}

/** Returns the server, and the environment for a program that is to use it. */
export async function serveStuckModel() {
  let requests = 0;
  const server = http.createServer(async (request, response) => {
    const body = await json(request);
    const format = formats[new URL(request.url, url).pathname];
    const steps = new Set(JSON.stringify(body).match(/stuck_\d+/g)).size;
    const fault =
      !format || body.stream ? 'not served here' : steps > MOST_STEPS && 'nothing stopped the loop';
    const reply = fault ? { error: { message: fault } } : format(`stuck_${++requests}`, nextCall(body));
    response.writeHead(fault ? 400 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ model: body.model, ...reply }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_BASE: `${url}/v1`,
    OPENAI_API_KEY: 'unused',
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'unused',
    LANGSMITH_TRACING: 'false',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
    PYDANTIC_AI_NO_BANNER: '1',
    PYDANTIC_AI_NO_VERSION_CHECK: '1',
  };
  return { server, env };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(JSON.stringify((await serveStuckModel()).env));
}

// A loopback server that checks the cap as real ones do. The model's name picks the behaviour, a
// character of the prompt is a token, and the answer is the cap that arrived.
// Run by itself, it prints its address and serves until its input closes.

import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const WINDOW = 10_000;
const CEILING = 3000;
const window = `This model's maximum context length is ${WINDOW} tokens.`;

const exact = (prompt, cap = 0) =>
  prompt + cap > WINDOW &&
  `${window} However, you requested ${prompt + cap} tokens (${prompt} in the messages, ${cap} in the completion).`;

const atLeast = (prompt, cap = 0) =>
  prompt + cap > WINDOW &&
  `${window} However, you requested ${cap} output tokens and your prompt contains at least ${WINDOW - cap + 1} input tokens.`;

const overWindow = (cap) =>
  cap > WINDOW && `max_tokens=${cap} cannot be greater than max_model_len=${WINDOW}.`;

/** Each gives an error message, or nothing. */
const MODELS = {
  'vllm-0.9': exact,
  'vllm-0.11': (prompt, cap = 0) =>
    prompt >= WINDOW
      ? `${window} However, your request has ${prompt} input tokens.`
      : prompt + cap > WINDOW &&
        `'max_tokens' or 'max_completion_tokens' is too large: ${cap}. ${window.slice(0, -1)} and your ` +
          `request has ${prompt} input tokens (${cap} > ${WINDOW} - ${prompt}).`,
  'vllm-0.16': (prompt, cap = 0) =>
    overWindow(cap) ||
    (prompt + cap > WINDOW &&
      `You passed ${WINDOW - cap + 1} input tokens and requested ${cap} output tokens. ` +
        `However, the model's context length is only ${WINDOW} tokens.`),
  'vllm-0.30': (prompt, cap) => overWindow(cap) || atLeast(prompt, cap),
  'vllm-0.35': (prompt, cap) => overWindow(cap) || atLeast(prompt, 0),
  'error-in-stream': exact,
  ceiling: (_, cap) =>
    cap > CEILING &&
    `max_tokens is too large: ${cap}. This model supports at most ${CEILING} completion tokens.`,
  'newer-field': (_prompt, _cap, body) => 'max_tokens' in body && "Unsupported parameter: 'max_tokens'.",
  throttled: () => 'Too many tokens, please wait.',
  'claude-window': (prompt, cap) =>
    prompt > WINDOW
      ? `prompt is too long: ${prompt} tokens > ${WINDOW} maximum`
      : prompt + cap > WINDOW &&
        `input length and \`max_tokens\` exceed context limit: ${prompt} + ${cap} > ${WINDOW}`,
  'claude-ceiling': (_, cap) =>
    cap > CEILING && `max_tokens: ${cap} > ${CEILING}, which is the maximum allowed number of output tokens`,
  gemini: (prompt, cap) =>
    prompt > WINDOW
      ? `The input token count (${prompt}) exceeds the maximum number of tokens allowed (${WINDOW}).`
      : cap > CEILING &&
        `It has a maxOutputTokens value of ${cap} but the supported range is from 1 (inclusive) to ${CEILING + 1} (exclusive).`,
};

const claudeMessage = (content) => ({
  id: 'msg',
  type: 'message',
  role: 'assistant',
  content,
  usage: { input_tokens: 1, output_tokens: 1 },
});

const APIS = {
  openai: {
    read: (body) => [body.model, body.messages[0].content, body.max_tokens ?? body.max_completion_tokens],
    error: (message, code) => ({ error: { message, type: 'BadRequestError', code } }),
    answer: (content) => ({ choices: [{ index: 0, message: { role: 'assistant', content } }] }),
    events: (content) => [{ choices: [{ index: 0, delta: { content } }] }],
  },
  anthropic: {
    read: (body) => [body.model, body.messages[0].content, body.max_tokens],
    error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),
    answer: (text) => claudeMessage([{ type: 'text', text }]),
    events: (text) => [
      { type: 'message_start', message: claudeMessage([]) },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
      { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_stop' },
    ],
  },
  google: {
    read: (body) => ['gemini', body.contents[0].parts[0].text, body.generationConfig?.maxOutputTokens],
    error: (message, code) => ({ error: { code, message, status: 'INVALID_ARGUMENT' } }),
    answer: (text) => ({ candidates: [{ content: { role: 'model', parts: [{ text }] } }] }),
    events: (text) => [APIS.google.answer(text)],
  },
};

async function handle(request, response) {
  const body = await json(request);
  const api = APIS[request.url.split('/')[1]];
  const [model, prompt, cap] = api.read(body);
  const refusal = MODELS[model](prompt.length, cap, body);
  const streams = body.stream || request.url.includes('alt=sse');
  const answer = String(cap ?? 'omitted');

  if (!streams || (refusal && model !== 'error-in-stream')) {
    const status = !refusal ? 200 : model === 'throttled' ? 429 : 400;
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify(refusal ? api.error(refusal, status) : api.answer(answer)));
    return;
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of refusal ? [api.error(refusal, 400)] : api.events(answer)) {
    response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

/** Clients use `url` with `/openai`, `/anthropic` or `/google` appended. */
export async function startStrictServer() {
  const server = http.createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { url, close } = await startStrictServer();
  console.log(url);
  process.stdin.on('end', close).resume();
}

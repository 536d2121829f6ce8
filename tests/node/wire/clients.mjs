// A hand-written agent loop over each provider's real SDK.

import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';

const READ = { name: 'read', description: 'Reads a file.' };
const SCHEMA = { type: 'object', properties: { path: { type: 'string' } } };
const said = (content) => ({ role: 'user', content });

// `ask` gives a reply's `text`, its `call`, its `finish` reason, whether it `hitCap`, and the `messages`
// to keep of it. `forcesCall` forces the tool choice.
const chat = ({ url, fetch, stream, cap, forcesCall }) => ({
  said,
  result: ({ id }, content) => ({ role: 'tool', tool_call_id: id, content }),
  async ask(messages) {
    const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'k', fetch }).chat;
    const tools = [{ type: 'function', function: { ...READ, parameters: SCHEMA } }];
    const body = {
      model: 'gpt-4o',
      messages,
      tools,
      max_tokens: cap,
      ...(forcesCall && { tool_choice: 'required' }),
    };
    const reply = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
    const [{ message, finish_reason }] = reply.choices;
    const [{ id, function: tool } = {}] = message.tool_calls ?? [];
    const call = tool && { id, args: tool.arguments };
    return {
      text: message.content,
      call,
      finish: finish_reason,
      hitCap: finish_reason === 'length',
      messages: [message],
    };
  },
});

const responses = ({ url, fetch, stream, cap, forcesCall }) => ({
  said,
  result: ({ id }, output) => ({ type: 'function_call_output', call_id: id, output }),
  async ask(input) {
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'k', fetch }).responses;
    const tools = [{ type: 'function', ...READ, parameters: SCHEMA }];
    const body = {
      model: 'gpt-4o',
      input,
      tools,
      max_output_tokens: cap,
      ...(forcesCall && { tool_choice: 'required' }),
    };
    const { output, status } = await (stream ? client.stream(body).finalResponse() : client.create(body));
    const { call_id: id, arguments: args } = output.find(({ call_id }) => call_id) ?? {};
    const { content } = output.at(-1);
    const call = id && { id, args };
    return {
      text: content?.[0].text,
      call,
      finish: status,
      hitCap: status === 'incomplete',
      messages: output,
    };
  },
});

const anthropic = ({ url, fetch, stream, cap = 8000, forcesCall }) => ({
  said,
  result: ({ id }, content) => said([{ type: 'tool_result', tool_use_id: id, content }]),
  async ask(messages) {
    const client = new Anthropic({ baseURL: url, apiKey: 'k', fetch, timeout: 60_000 }).messages;
    const tools = [{ ...READ, input_schema: SCHEMA }];
    const body = {
      model: 'claude-opus-5-5',
      messages,
      tools,
      max_tokens: cap,
      ...(forcesCall && { tool_choice: { type: 'any' } }),
    };
    const { content, stop_reason } = await (stream
      ? client.stream(body).finalMessage()
      : client.create(body));
    const { id, input } = content.find(({ type }) => type === 'tool_use') ?? {};
    const { text } = content.at(-1);
    const call = id && { id, args: JSON.stringify(input) };
    return {
      text,
      call,
      finish: stop_reason,
      hitCap: stop_reason === 'max_tokens',
      messages: [{ role: 'assistant', content }],
    };
  },
});

const gemini = ({ url, fetch, stream, cap, forcesCall }) => ({
  said: (text) => ({ role: 'user', parts: [{ text }] }),
  result: (_, output) => ({
    role: 'user',
    parts: [{ functionResponse: { name: READ.name, response: { output } } }],
  }),
  async ask(contents) {
    const { models } = new GoogleGenAI({
      apiKey: 'k',
      vertexai: false,
      httpOptions: { baseUrl: url, fetch },
    });
    const tools = [{ functionDeclarations: [{ ...READ, parametersJsonSchema: SCHEMA }] }];
    const toolConfig = forcesCall && { functionCallingConfig: { mode: 'ANY' } };
    const body = { model: 'gemini-3-pro', contents, config: { tools, toolConfig, maxOutputTokens: cap } };
    const chunks = stream ? await models.generateContentStream(body) : [await models.generateContent(body)];
    const candidates = [];
    for await (const chunk of chunks) candidates.push(chunk.candidates[0]);
    const parts = candidates.flatMap(({ content }) => content.parts);
    const { functionCall } = parts.find((part) => part.functionCall) ?? {};
    return {
      text: parts.map(({ text }) => text).join(''),
      call: functionCall && { args: JSON.stringify(functionCall.args) },
      finish: candidates.at(-1).finishReason,
      hitCap: candidates.at(-1).finishReason === 'MAX_TOKENS',
      messages: [{ role: 'model', parts }],
    };
  },
});

export const CLIENTS = { chat, responses, anthropic, gemini };

/** Runs one user turn, which it adds to `history`, and returns the last reply. */
export async function runTurn(client, { tool = () => 'empty', history = [] } = {}) {
  history.push(client.said('Why did it fail?'));
  for (let step = 0; step < 100; step++) {
    const reply = await client.ask(history);
    history.push(...reply.messages);
    if (!reply.call || reply.hitCap) return reply;
    history.push(client.result(reply.call, tool(JSON.parse(reply.call.args).path)));
  }
  throw new Error('nothing stopped the loop');
}

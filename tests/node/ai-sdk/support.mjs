// Runs a group of tests on each version of the AI SDK, whole and streamed, with a scripted model.

import { describe } from 'node:test';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';
import { serve } from '../../servers/scripted-server.mjs';

const VERSIONS = [
  {
    major: 6,
    node: 20,
    spec: 'v3',
    packages: ['ai', '@ai-sdk/openai-compatible', '@ai-sdk/anthropic', '@ai-sdk/amazon-bedrock'],
  },
  { major: 7, node: 22, spec: 'v4', packages: ['ai-7', 'openai-compatible-3', 'anthropic-4', 'bedrock-5'] },
];

const CLAUDE = 'claude-sonnet-5-5';
const NO_TELEMETRY = { experimental_telemetry: { isEnabled: false } };

export const call = (toolName, input = { path: 'a' }, id = undefined) => ({ toolName, input, id });

export const tool = (execute, more) => ({ inputSchema: z.object({ path: z.string() }), execute, ...more });

/** The tool outputs in a request, as the provider gets them. */
export const outputs = ({ prompt }) =>
  prompt.flatMap(({ role, content }) => (role === 'tool' ? content.map(({ output }) => output) : []));

export const reminded = (request) =>
  outputs(request)
    .map((output) => (JSON.stringify(output).includes('<system-reminder>') ? 'R' : '.'))
    .join('');

export const mayCall = ({ toolChoice }) => toolChoice?.type !== 'none';

export const neverListens = (request) => (mayCall(request) ? [call('read')] : 'my answer');

/** A script that gives each reply in turn, and then answers. */
export const inTurn =
  (...replies) =>
  () =>
    replies.shift() ?? 'done';

let ids = 0;

/** `script(request)` gives the reply: a text, or a list of calls and texts. */
function scriptedModel(specificationVersion, script, { modelId = 'scripted', inputTokens } = {}) {
  const requests = [];
  async function doGenerate(request) {
    requests.push(request);
    const content = [await script(request)].flat().map((it) => {
      if (typeof it === 'string') return { type: 'text', text: it };
      const toolCallId = it.id ?? `call_${ids++}`;
      return { type: 'tool-call', toolCallId, toolName: it.toolName, input: JSON.stringify(it.input) };
    });
    const unified = content.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop';
    const usage = { inputTokens: { total: inputTokens }, outputTokens: {} };
    return { content, finishReason: { unified }, usage, warnings: [] };
  }
  async function doStream(request) {
    const { content, finishReason, usage } = await doGenerate(request);
    const parts = [...content.flatMap(streamed), { type: 'finish', finishReason, usage }];
    return { stream: ReadableStream.from(parts) };
  }
  return {
    specificationVersion,
    provider: 'test',
    modelId,
    supportedUrls: {},
    requests,
    doGenerate,
    doStream,
  };
}

function streamed(part) {
  const { toolCallId: id = 'text', toolName, text, input } = part;
  const kind = part.type === 'text' ? 'text' : 'tool-input';
  const pieces = [
    { type: `${kind}-start`, id, toolName },
    { type: `${kind}-delta`, id, delta: text ?? input },
    { type: `${kind}-end`, id },
  ];
  return part.type === 'text' ? pieces : [...pieces, part];
}

/** What a caller gets from either kind of result. */
async function outcome(pending) {
  const result = await pending;
  const parts = [];
  for await (const part of result.fullStream ?? []) {
    if (part.type === 'error') throw part.error;
    parts.push(part);
  }
  const [text, steps] = [await result.text, await result.steps];
  const messages = (await result.responseMessages) ?? (await result.response).messages;
  return { result, parts, text, steps, messages };
}

export async function onEachSdk(define) {
  for (const { major, node, spec, packages } of VERSIONS) {
    if (Number.parseInt(process.versions.node, 10) < node) {
      describe(`ai ${major}`, { skip: `needs Node ${node}` }, () => {});
      continue;
    }
    const [ai, openai, anthropic, bedrock] = await Promise.all(packages.map((name) => import(name)));
    const clients = {
      chat: (baseURL) => openai.createOpenAICompatible({ name: 'local', baseURL })('any'),
      anthropic: (baseURL, id = CLAUDE) => anthropic.createAnthropic({ baseURL, apiKey: 'unused' })(id),
      converse: (baseURL, id = CLAUDE) =>
        bedrock.createAmazonBedrock({ baseURL, apiKey: 'unused', region: 'us-east-1' })(`us.anthropic.${id}`),
    };
    for (const streams of [false, true]) {
      const start = streams ? (settings) => ai.streamText({ ...settings, onError() {} }) : ai.generateText;
      const defaults = (given) => ({ ...NO_TELEMETRY, stopWhen: ai.stepCountIs(50), ...given });
      const sdk = {
        ai,
        major,
        streams,
        clients,
        model: (...args) => scriptedModel(spec, ...args),
        /** A model of the real client, for a server that answers with `reply`. */
        async served(t, reply) {
          const { url, bodies } = await serve(t, reply);
          return { bodies, model: clients.chat(url) };
        },
        run: (settings, options) =>
          outcome(
            start(
              withTurnGuard(defaults({ prompt: settings.messages ? undefined : 'go', ...settings }), options),
            ),
          ),
        unguarded: (settings) => outcome(start(defaults({ prompt: 'go', ...settings }))),
        agent(settings, options) {
          const agent = new ai.ToolLoopAgent(withTurnGuard({ ...NO_TELEMETRY, ...settings }, options));
          return (input) => outcome(streams ? agent.stream(input) : agent.generate(input));
        },
      };
      describe(`ai ${major}, ${streams ? 'streamed' : 'whole'}`, () => define(sdk));
    }
  }
}

// How each provider spells a request and a reply, and what it refuses.
//
// `read` gives a request's `history`, the texts of its `results`, its `tools`, its `cap`, and whether it
// `forbidsCalls`. `whole` and `events` spell a reply `{ id, text, call: { name, args }, hitCap }`. In one
// that has both, the text follows the call.

import { createHash } from 'node:crypto';

const piecesOf = (text = '') => text.match(/.{1,200}/gs) ?? [];
const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
const textOf = (content) =>
  typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('');
const callAndText = (call, text, said) => (call ? [call, ...(text ? [said] : [])] : [said]);
const parsed = ({ call, hitCap }) => (hitCap ? {} : JSON.parse(call.args));

const chat = {
  path: '/chat/completions',
  read: (body) => ({
    history: body.messages,
    results: body.messages.filter(({ role }) => role === 'tool').map(({ content }) => textOf(content)),
    tools: body.tools?.map((tool) => tool.function),
    cap: body.max_completion_tokens ?? body.max_tokens,
    forbidsCalls: body.tool_choice === 'none',
  }),
  whole({ id, text = null, call, hitCap }) {
    const calls = call && [
      { index: 0, id, type: 'function', function: { name: call.name, arguments: call.args } },
    ];
    const message = { role: 'assistant', content: text, tool_calls: calls };
    const finish_reason = hitCap ? 'length' : call ? 'tool_calls' : 'stop';
    const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
    return {
      id,
      object: 'chat.completion',
      created: 1,
      choices: [{ index: 0, message, finish_reason }],
      usage,
    };
  },
  events(reply) {
    const { choices, ...head } = { ...this.whole(reply), object: 'chat.completion.chunk' };
    const [{ message, finish_reason }] = choices;
    const deltas = [
      { role: 'assistant' },
      ...piecesOf(reply.text).map((content) => ({ content })),
      ...(message.tool_calls ?? []).flatMap((call) => [
        { tool_calls: [{ ...call, function: { ...call.function, arguments: '' } }] },
        ...piecesOf(reply.call.args).map((it) => ({
          tool_calls: [{ index: 0, function: { arguments: it } }],
        })),
      ]),
    ];
    return [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason }].map((choice) => ({
      ...head,
      choices: [{ index: 0, ...choice }],
    }));
  },
};

const responses = {
  path: '/responses',
  read: ({ input, ...body }) => ({
    history: input,
    results: [input].flat().flatMap((it) => (it.type === 'function_call_output' ? textOf(it.output) : [])),
    tools: body.tools,
    cap: body.max_output_tokens,
    forbidsCalls: body.tool_choice === 'none',
  }),
  whole({ id, text, call, hitCap }) {
    const content = [{ type: 'output_text', text, annotations: [] }];
    const items = callAndText(
      call && { type: 'function_call', call_id: id, name: call.name, arguments: call.args },
      text,
      { type: 'message', role: 'assistant', content },
    );
    const status = hitCap ? 'incomplete' : 'completed';
    const incomplete_details = hitCap ? { reason: 'max_output_tokens' } : null;
    return {
      id,
      object: 'response',
      model: 'any',
      created_at: 1,
      status,
      incomplete_details,
      output: items.map((item, index) => ({ id: index ? `${id}_${index}` : id, status, ...item })),
    };
  },
  events(reply) {
    const response = this.whole(reply);
    const eventsOf = (item, output_index) => {
      const at = { output_index, item_id: item.id, content_index: 0 };
      const deltas = (type, text) => piecesOf(text).map((delta) => ({ type, ...at, delta }));
      return [
        {
          type: 'response.output_item.added',
          ...at,
          item: { ...item, ...(item.content ? { content: [] } : { arguments: '' }) },
        },
        ...(item.content ?? []).map((part) => ({
          type: 'response.content_part.added',
          ...at,
          part: { ...part, text: '' },
        })),
        ...deltas('response.output_text.delta', item.content?.[0].text),
        ...deltas('response.function_call_arguments.delta', item.arguments),
        { type: 'response.output_item.done', ...at, item },
      ];
    };
    return [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
      ...response.output.flatMap(eventsOf),
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

/** Covers all before message `end` but thinking and cache marks. */
function signature({ system, tools, messages }, end) {
  const said = messages
    .slice(0, end)
    .flatMap((message) => blocksOf(message).map((block) => [message.role, block]))
    .filter(([, { type }]) => type !== 'thinking');
  const json = JSON.stringify([system, tools, said], (key, it) => (key === 'cache_control' ? undefined : it));
  return createHash('sha256').update(json).digest('hex');
}

/** A Claude whose thinking is bound to all that came before it. */
const anthropic = {
  path: '/messages',
  read: (body) => ({
    history: body.messages,
    results: body.messages
      .flatMap(blocksOf)
      .flatMap((it) => (it.type === 'tool_result' ? textOf(it.content) : [])),
    tools: body.tools,
    cap: body.max_tokens,
    forbidsCalls: body.tool_choice?.type === 'none',
  }),
  refusal(body) {
    if (body.thinking?.budget_tokens >= body.max_tokens) {
      return '`max_tokens` must be greater than `thinking.budget_tokens`.';
    }
    const isStale = (message, at) =>
      blocksOf(message).some((it) => it.type === 'thinking' && it.signature !== signature(body, at));
    const at = body.messages.findIndex(isStale);
    return at < 0 ? undefined : `messages.${at}.content.0: The block is bound to a different conversation.`;
  },
  whole(reply, body) {
    const { id, text, call, hitCap } = reply;
    const content = [
      { type: 'thinking', thinking: 'Let me see.', signature: signature(body) },
      ...callAndText(call && { type: 'tool_use', id, name: call.name, input: parsed(reply) }, text, {
        type: 'text',
        text,
      }),
    ];
    const stop_reason = hitCap ? 'max_tokens' : call ? 'tool_use' : 'end_turn';
    const usage = { input_tokens: 10, output_tokens: 5 };
    return { id, type: 'message', role: 'assistant', model: body.model, content, stop_reason, usage };
  },
  events(reply, body) {
    const {
      content: [thought, ...said],
      stop_reason,
      ...message
    } = this.whole(reply, body);
    const block = (index, content_block, deltas) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ];
    return [
      { type: 'message_start', message: { ...message, content: [] } },
      ...block(0, { type: 'thinking', thinking: '', signature: '' }, [
        { type: 'thinking_delta', thinking: thought.thinking },
        { type: 'signature_delta', signature: thought.signature },
      ]),
      ...said.flatMap((it, at) =>
        it.input
          ? block(
              at + 1,
              { ...it, input: {} },
              piecesOf(reply.call.args).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
            )
          : block(
              at + 1,
              { ...it, text: '' },
              piecesOf(it.text).map((text) => ({ type: 'text_delta', text })),
            ),
      ),
      { type: 'message_delta', delta: { stop_reason }, usage: message.usage },
      { type: 'message_stop' },
    ];
  },
};

const gemini = {
  path: 'enerateContent',
  read: (body) => ({
    history: body.contents,
    results: body.contents.flatMap(({ parts }) =>
      parts.flatMap((it) => it.functionResponse?.response.output ?? []),
    ),
    tools: body.tools?.[0].functionDeclarations,
    cap: body.generationConfig?.maxOutputTokens,
    forbidsCalls: body.toolConfig?.functionCallingConfig?.mode === 'NONE',
  }),
  whole(reply) {
    const { text, call, hitCap } = reply;
    const parts = callAndText(call && { functionCall: { name: call.name, args: parsed(reply) } }, text, {
      text,
    });
    return {
      candidates: [
        { index: 0, content: { role: 'model', parts }, finishReason: hitCap ? 'MAX_TOKENS' : 'STOP' },
      ],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5 },
    };
  },
  events(reply) {
    const texts = piecesOf(reply.text);
    const last = this.whole({ ...reply, text: texts.pop() });
    return [
      ...texts.map((text) => ({ candidates: [{ index: 0, content: { role: 'model', parts: [{ text }] } }] })),
      last,
    ];
  },
};

/** Bedrock's Converse, unstreamed. It has no way to forbid calls. */
const converse = {
  path: '/converse',
  read: (body) => ({
    history: body.messages,
    results: body.messages
      .flatMap(blocksOf)
      .flatMap((it) => (it.toolResult ? textOf(it.toolResult.content) : [])),
    tools: body.toolConfig?.tools.map((tool) => tool.toolSpec),
    cap: body.inferenceConfig?.maxTokens,
  }),
  whole(reply) {
    const { id, text, call, hitCap } = reply;
    const content = [call ? { toolUse: { toolUseId: id, name: call.name, input: parsed(reply) } } : { text }];
    return {
      output: { message: { role: 'assistant', content } },
      stopReason: hitCap ? 'max_tokens' : call ? 'tool_use' : 'end_turn',
      usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15 },
    };
  },
};

export const APIS = [chat, responses, anthropic, gemini, converse];

// What a server refuses or gets wrong, through the AI SDK's own clients.

import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { STOPPED_TEXT } from 'turnguard';
import { ANSWER, read, readsOn, serveFor, textAt } from '../../servers/model-server.mjs';
import { chatAnswer } from '../../servers/scripted-server.mjs';
import { onEachSdk, tool } from './support.mjs';

const tools = { read: tool(({ path }) => textAt(path)) };
const sizeOf = (body) => JSON.stringify(body).length;
const READ = { name: 'read', arguments: '{"path":"a"}' };

/** A chat answer with another finish reason. */
function finishing(body, reply, reason, usage) {
  const answer = chatAnswer(body, reply, usage);
  [answer].flat()[0].choices[0].finish_reason = reason;
  return answer;
}

/** A finished history of `steps` reads. */
const history = (steps, outputOf = (n) => ({ type: 'text', value: textAt(n) })) => [
  { role: 'user', content: 'go' },
  ...Array.from({ length: steps }, (_, n) => {
    const call = { toolCallId: `c${n}`, toolName: 'read' };
    return [
      { role: 'assistant', content: [{ type: 'tool-call', ...call, input: { path: `${n}` } }] },
      { role: 'tool', content: [{ type: 'tool-result', ...call, output: outputOf(n) }] },
    ];
  }).flat(),
];

await onEachSdk((sdk) => {
  /** The outcome of a run, with each event that has a reason. */
  async function run(settings, options) {
    const events = [];
    const onEvent = ({ type, reason }) => events.push(reason ? `${type} ${reason}` : type);
    return { ...(await sdk.run({ tools, ...settings }, { onEvent, ...options })), events };
  }

  for (const api of ['chat', 'anthropic']) {
    for (const [title, refusal] of [
      ['names its window', (size) => `prompt is too long: ${size >> 1} tokens > 30000 maximum`],
      ['names none', () => 'Input is too long for requested model.'],
      ['counts bytes', () => 'Request body too large'],
    ]) {
      test(`${api}: a long turn ends on a server that ${title}`, async (t) => {
        const script = readsOn(25);
        const { url, requests } = await serveFor(t, (request) =>
          sizeOf(request.body) > 60_000 ? { refusal: refusal(sizeOf(request.body)) } : script(request),
        );
        assert.equal((await run({ model: sdk.clients[api](url) })).text, ANSWER);
        assert.equal(requests.filter((it) => it.refusal).length, 1);
      });
    }
  }

  test('too many images are cleared, and the newest stays', async (t) => {
    const imagesIn = (body) => JSON.stringify(body).match(/iVBORw0K\d+/g);
    const { url, requests } = await serveFor(t, ({ body }) =>
      imagesIn(body).length > 5 ? { refusal: 'Too many images in request. Max is 5.' } : ANSWER,
    );
    const shot = (n) => ({
      type: 'content',
      value: [{ type: 'image-data', mediaType: 'image/png', data: `iVBORw0K000${n}` }],
    });
    const { events } = await run({ model: sdk.clients.anthropic(url), messages: history(7, shot) });
    assert.deepEqual(events, ['retry too_many_images', 'cleared']);
    assert.equal(imagesIn(requests[1].body).at(-1), 'iVBORw0K0006');
  });

  for (const [title, overflow] of [
    ['the finish reason', (body) => finishing(body, '', 'model_context_window_exceeded')],
    ...(sdk.streams ? [['an event in the stream', () => [{ error: { message: 'Prompt too long' } }]]] : []),
  ]) {
    test(`an overflow as ${title} is cleared before the caller sees it`, async (t) => {
      const { model, bodies } = await sdk.served(t, (body) =>
        sizeOf(body) > 60_000 ? overflow(body) : chatAnswer(body, ANSWER),
      );
      const { text, steps } = await run({ model, messages: history(10) });
      assert.deepEqual([text, steps.length, bodies.length], [ANSWER, 1, 2]);
    });
  }

  test("when no clearing helps, the error is the provider's own", async (t) => {
    const { model, bodies } = await sdk.served(t, () => 'Prompt too long');
    await assert.rejects(run({ model, messages: history(60) }), {
      name: 'AI_APICallError',
      message: 'Prompt too long',
    });
    assert.ok(bodies.length > 1 && bodies.length <= 5, `${bodies.length} requests`);
  });

  test('a reply that says it calls a tool, and does not, is asked for once more', async (t) => {
    const { model } = await sdk.served(t, (body, index) =>
      index ? chatAnswer(body, ANSWER) : finishing(body, '', 'tool_calls'),
    );
    const { text, events } = await run({ model });
    assert.deepEqual([text, events], [ANSWER, ['bad_reply missing_call', 'retry bad_reply']]);
  });

  test('that reply stands if the second try fails', async (t) => {
    const { model, bodies } = await sdk.served(t, (body, index) =>
      index ? 'Down.' : finishing(body, '', 'tool_calls'),
    );
    assert.deepEqual([(await run({ model })).steps[0].finishReason, bodies.length], ['tool-calls', 2]);
  });

  test('what has reached the caller is not asked for again', async (t) => {
    const { model, bodies } = await sdk.served(t, (body) => finishing(body, 'I will read it.', 'tool_calls'));
    assert.deepEqual([(await run({ model })).text, bodies.length], ['I will read it.', sdk.streams ? 1 : 2]);
  });

  test('an empty reply, and a prompt that the server cut, are reported', async (t) => {
    const { model } = await sdk.served(t, (body) =>
      chatAnswer(body, '', { prompt_tokens: 2048, completion_tokens: 1 }),
    );
    assert.deepEqual((await run({ model, messages: history(10) })).events, [
      'prompt_dropped',
      'bad_reply empty',
    ]);
  });

  if (sdk.streams) {
    test("a middleware of the caller's model sees the end of each stream", async (t) => {
      const [{ model: own }, flush] = [await sdk.served(t, (body) => chatAnswer(body, ANSWER)), mock.fn()];
      // It is slow to pass the end on, as one that writes to a cache is.
      const transform = async (piece, controller) => [controller.enqueue(piece), await setTimeout(5)];
      async function wrapStream({ doStream }) {
        return { stream: (await doStream()).stream.pipeThrough(new TransformStream({ transform, flush })) };
      }
      await run({ model: sdk.ai.wrapLanguageModel({ model: own, middleware: { wrapStream } }) });
      assert.equal(flush.mock.callCount(), 1);
    });
  }

  const GROQ = 'Tool choice is none, but model called a tool';
  for (const [title, last, wanted] of [
    ['refuses the choice of none', () => GROQ, STOPPED_TEXT],
    ...(sdk.streams
      ? [['refuses it in the stream', () => [{ error: { message: GROQ } }], STOPPED_TEXT]]
      : []),
    [
      "returns the call's markup",
      (body) => chatAnswer(body, '<tool_call>\n{"name": "read", "arguments": {}}\n</tool_call>'),
      STOPPED_TEXT,
    ],
  ]) {
    test(`a stopped turn ends with text on a server that ${title}`, async (t) => {
      const execute = mock.fn(() => 'same');
      const { model } = await sdk.served(t, (body) =>
        body.tool_choice === 'none' ? last(body) : chatAnswer(body, READ),
      );
      assert.deepEqual(
        [(await run({ model, tools: { read: tool(execute) } })).text, execute.mock.callCount()],
        [wanted, 12],
      );
    });
  }

  test('maxSteps ends the turn with an answer, and needs no stopWhen', async (t) => {
    let step = 0;
    const { url } = await serveFor(t, ({ forbidsCalls }) => (forbidsCalls ? ANSWER : read(`${step++}`)));
    const { text, steps } = await run({ model: sdk.clients.chat(url), stopWhen: undefined }, { maxSteps: 3 });
    assert.deepEqual([text, steps.length], [ANSWER, 4]);
  });
});

// Same-step duplicates, and the approvals that they must never override.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, inTurn, mayCall, onEachSdk, outputs, reminded, tool } from './support.mjs';

const values = (model) => outputs(model.requests.at(-1)).map(({ type, value }) => value ?? type);

function counter() {
  let runs = 0;
  return async () => `run ${++runs}`;
}

/** The stored history, with a person's decision on each approval that its last step asked for. */
function decide(history, { messages, steps }, ...decisions) {
  const content = steps
    .at(-1)
    .content.filter(({ type }) => type === 'tool-approval-request')
    .map(({ approvalId }, at) => ({ type: 'tool-approval-response', approvalId, approved: decisions[at] }));
  return JSON.parse(JSON.stringify([...history, ...messages, { role: 'tool', content }]));
}

const GO = [{ role: 'user', content: 'go' }];

await onEachSdk((sdk) => {
  test('parallel duplicates run once', async () => {
    const events = [];
    const model = sdk.model(inTurn([call('read', undefined, 'a'), call('read', undefined, 'b')]));
    await sdk.run({ model, tools: { read: tool(counter()) } }, { onEvent: (event) => events.push(event) });
    assert.deepEqual(values(model), ['run 1', 'run 1']);
    assert.deepEqual(events, [{ type: 'reuse', toolName: 'read', toolCallId: 'b', originalId: 'a' }]);
  });

  for (const [title, policies, last] of [
    ['read, write, read reads twice', {}, 'run 2'],
    ['a read-only tool between them does not', { write: { readOnly: true } }, 'run 1'],
    ['dedupe: false always runs', { write: { readOnly: true }, read: { dedupe: false } }, 'run 2'],
  ]) {
    test(title, async () => {
      const model = sdk.model(inTurn([call('read'), call('write'), call('read')]));
      await sdk.run(
        { model, tools: { read: tool(counter()), write: tool(() => 'ok') } },
        { tools: policies },
      );
      assert.deepEqual(values(model), ['run 1', 'ok', last]);
    });
  }

  test("a duplicate shares its original's failure, which the caller still sees", async () => {
    const [error, model] = [new Error('broken'), sdk.model(inTurn([call('read'), call('read')]))];
    let runs = 0;
    const read = tool(() => {
      runs += 1;
      throw error;
    });
    const { steps } = await sdk.run({ model, tools: { read } });
    const errors = steps[0].content.filter(({ type }) => type === 'tool-error').map((part) => part.error);
    assert.deepEqual([runs, errors], [1, [error, error]]);
  });

  test('a tool that streams keeps its preliminary results, and a duplicate gets the last', async () => {
    const next = counter();
    const read = tool(async function* () {
      yield 'working';
      yield await next();
    });
    const model = sdk.model(inTurn([call('read'), call('read')]));
    const { parts } = await sdk.run({ model, tools: { read } });
    assert.deepEqual(values(model), ['run 1', 'run 1']);
    assert.equal(parts.filter(({ output }) => output === 'working').length, sdk.streams ? 1 : 0);
  });

  test('of two identical calls, one denied and one approved, each keeps its outcome', async () => {
    const model = sdk.model(inTurn([call('send', undefined, 'no'), call('send', undefined, 'yes')]));
    const ask = sdk.agent({ model, tools: { send: tool(counter(), { needsApproval: true }) } });
    await ask({ messages: decide(GO, await ask({ messages: GO }), false, true) });
    const results = model.requests.at(-1).prompt.at(-1).content;
    const byId = Object.fromEntries(
      results.map(({ toolCallId, output }) => [toolCallId, output.value ?? output.type]),
    );
    assert.deepEqual(byId, { no: 'execution-denied', yes: 'run 1' });
  });

  test('a duplicate does not wait for an original that awaits approval', async () => {
    const model = sdk.model(inTurn([call('send', undefined, 'asks'), call('send', undefined, 'free')]));
    const send = tool(counter(), { needsApproval: (_input, { toolCallId }) => toolCallId === 'asks' });
    const { steps } = await sdk.run({ model, tools: { send } });
    assert.deepEqual(
      steps[0].toolResults.map((it) => [it.toolCallId, it.output]),
      [['free', 'run 1']],
    );
  });

  /** A run for each approval, each with new settings and nothing but the stored messages. */
  async function decideEach(approved, options) {
    const model = sdk.model((request) => (mayCall(request) ? [call('send')] : 'my answer'));
    const tools = { send: tool(() => 'sent', { needsApproval: true }) };
    let messages = GO;
    for (let round = 0; round < 13; round++) {
      messages = decide(messages, await sdk.run({ model, tools, messages }, options), approved);
    }
    assert.equal(messages.at(-2).content[0].text, 'my answer');
    return model.requests.at(-1);
  }

  test('counts survive every pause for approval, and each is reported once', async () => {
    const counts = [];
    const last = await decideEach(true, { onEvent: ({ count }) => counts.push(count) });
    assert.equal(reminded(last), '..RRRRRRRRRR');
    assert.deepEqual(counts, [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 12]);
  });

  test('an approved call keeps its result under refuseRepeats', async () => {
    const last = await decideEach(true, { refuseRepeats: 3 });
    assert.equal(reminded(last), '..RRRRRRRRRR');
    for (const { value } of outputs(last)) assert.match(value, /sent$/);
  });

  test('a call that is denied again and again is a loop, and stays denied', async () => {
    const last = await decideEach(false);
    assert.deepEqual(
      outputs(last).map(({ type }) => type),
      Array(12).fill('execution-denied'),
    );
    assert.match(last.prompt.at(-1).content[0].text, /^<system-reminder>/);
  });

  test('an abort still ends the run', async () => {
    const [controller, model] = [new AbortController(), sdk.model(() => [call('read'), call('read')])];
    const read = tool((_input, { abortSignal }) => {
      controller.abort();
      abortSignal.throwIfAborted();
    });
    await assert.rejects(sdk.run({ model, tools: { read }, abortSignal: controller.signal }), {
      name: 'AbortError',
    });
    assert.equal(model.requests.length, 1);
  });

  if (sdk.major < 7) return;

  for (const [title, settings, second] of [
    ['when tools run one at a time, duplicates run once', { toolCallConcurrency: 1 }, 'run 1'],
    ['duplicates that are approved by rule run once', { toolApproval: { read: 'approved' } }, 'run 1'],
    [
      'a tool that code may call always runs',
      { experimental_toolCallers: { read: ['AI_SDK_DIRECT_TOOL_CALL'] } },
      'run 2',
    ],
  ]) {
    test(title, async () => {
      const model = sdk.model(inTurn([call('read'), call('read')]));
      await sdk.run({ model, tools: { read: tool(counter()) }, ...settings });
      assert.deepEqual(values(model), ['run 1', second]);
    });
  }
});

import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { STOPPED_TEXT, TurnGuardError } from 'turnguard';
import { stopOf, withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';
import { call, inTurn, mayCall, neverListens, onEachSdk, outputs, reminded, tool } from './support.mjs';

const tools = { read: tool(() => 'same') };
const LOOP = '..RRRRRRRRRR';
const toolNames = (request) => request.tools?.map(({ name }) => name) ?? [];

await onEachSdk((sdk) => {
  test('a model that never listens is reminded from its 3rd call, stopped at its 12th, and answers', async () => {
    const [model, events] = [sdk.model(neverListens), []];
    const { text, steps, result } = await sdk.run(
      { model, tools },
      { onEvent: (event) => events.push(event) },
    );
    assert.equal(text, 'my answer');
    assert.equal(reminded(model.requests.at(-1)), LOOP);
    assert.deepEqual(model.requests[12].tools, model.requests[0].tools);
    assert.deepEqual(await stopOf(result), { pattern: 'same_call', count: 12 });
    assert.equal(steps[11].toolResults[0].output, 'same');
    assert.equal(
      events.map(({ type, count, level }) => `${type[0]}${count}:${level ?? ''}`).join(' '),
      'r2:0 r3:1 r4:1 r5:2 r6:2 r7:2 r8:3 r9:3 r10:3 r11:3 r12:3 s12:',
    );
  });

  for (const [title, reply, wanted] of [
    ['still calls tools', [call('read')], STOPPED_TEXT],
    ['answers beside a stray call', ['It is libfoo.', call('read')], 'It is libfoo.'],
    ['says nothing', [], STOPPED_TEXT],
  ]) {
    test(`a model that ${title} after the stop ends with a text`, async () => {
      const model = sdk.model((request) => (mayCall(request) ? [call('read')] : reply));
      const { text, steps, parts } = await sdk.run({ model, tools });
      assert.equal(text, wanted);
      assert.deepEqual([steps.length, steps[12].finishReason, steps[12].toolCalls], [13, 'stop', []]);
      assert.equal(parts.filter(({ type }) => type === 'tool-input-start').length, sdk.streams ? 12 : 0);
    });
  }

  test('structured output survives the stop', async () => {
    const model = sdk.model((request) => (mayCall(request) ? [call('read')] : '{"n":1}'));
    const output = sdk.ai.Output.object({ schema: z.object({ n: z.number() }) });
    const { result } = await sdk.run({ model, tools, output });
    assert.deepEqual(await result.output, { n: 1 });
  });

  test("structured output that never comes is the AI SDK's own error, with the text", async () => {
    const output = sdk.ai.Output.object({ schema: z.object({ n: z.number() }) });
    const run = sdk.run({ model: sdk.model(() => [call('read')]), tools, output });
    const wanted = { name: 'AI_NoObjectGeneratedError', text: STOPPED_TEXT };
    await assert.rejects(
      run.then(({ result }) => result.output),
      wanted,
    );
  });

  test('an answer tool stays callable in the last step', async () => {
    const model = sdk.model((request) => [call(reminded(request) === LOOP ? 'answer' : 'read')]);
    const settings = { model, tools: { ...tools, answer: tool() }, toolChoice: 'required' };
    const { steps, result } = await sdk.run(settings);
    assert.deepEqual([steps.length, steps[12].toolCalls[0].toolName, steps[12].text], [13, 'answer', '']);
    assert.equal((await stopOf(result)).count, 12);
  });

  for (const toolChoice of ['required', { type: 'tool', toolName: 'read' }]) {
    test(`the forced choice ${JSON.stringify(toolChoice)} stands, and its calls are refused once`, async () => {
      const [model, read] = [sdk.model(() => ['Once more.', call('read')]), mock.fn(() => 'same')];
      const { text, steps } = await sdk.run({ model, tools: { read: tool(read) }, toolChoice });
      assert.deepEqual([text, steps.length, read.mock.callCount()], ['Once more.', 14, 12]);
      assert.deepEqual(model.requests[13].toolChoice, model.requests[0].toolChoice);
    });
  }

  test('a run that ends by itself has no stop', async () => {
    const { result } = await sdk.run({ model: sdk.model(inTurn([call('read')])), tools });
    assert.equal(await stopOf(result), undefined);
  });

  test('observe reports the loop, and the requests are those of an unguarded run', async () => {
    const script = () => inTurn(...Array.from({ length: 14 }, (_, n) => [call('read', undefined, `c${n}`)]));
    const [guarded, plain, types] = [sdk.model(script()), sdk.model(script()), new Set()];
    await sdk.run({ model: guarded, tools }, { observe: true, onEvent: ({ type }) => types.add(type) });
    await sdk.unguarded({ model: plain, tools });
    assert.equal(JSON.stringify(guarded.requests), JSON.stringify(plain.requests));
    assert.ok(types.has('stop'));
  });

  for (const [title, repeated] of [
    ['invalid arguments', call('read', { path: 5 })],
    ['a tool that does not exist', call('missing')],
    ['a tool that throws', call('fail')],
    ['an empty id', call('read', undefined, '')],
  ]) {
    test(`calls with ${title} count`, async () => {
      const model = sdk.model((request) => (mayCall(request) ? [repeated] : 'my answer'));
      const fail = tool(() => Promise.reject(new Error('broken')));
      const { text } = await sdk.run({ model, tools: { ...tools, fail } });
      assert.deepEqual([text, reminded(model.requests.at(-1))], ['my answer', LOOP]);
    });
  }

  test('a polling tool is not a loop', async () => {
    const model = sdk.model(inTurn(...Array(14).fill([call('read')])));
    await sdk.run({ model, tools }, { tools: { read: { polling: true } } });
    assert.equal(reminded(model.requests.at(-1)), '.'.repeat(14));
  });

  test('refuseRepeats keeps the tool from running, and the loop still ends', async () => {
    const [model, types] = [sdk.model(neverListens), []];
    let runs = 0;
    const read = tool(() => ++runs && 'same');
    await sdk.run({ model, tools: { read } }, { refuseRepeats: 4, onEvent: ({ type }) => types.push(type) });
    assert.deepEqual([runs, reminded(model.requests.at(-1))], [3, LOOP]);
    assert.match(
      outputs(model.requests.at(-1))[3].value,
      /<\/system-reminder>\n\n(Error: )?This call was not run/,
    );
    assert.equal(types.filter((type) => type === 'refusal').length, 9);
  });

  test('a separate reminder is a message of its own, which does not start a new turn', async () => {
    const model = sdk.model(neverListens);
    await sdk.run({ model, tools }, { reminderPlacement: 'separate' });
    const last = model.requests.at(-1);
    assert.equal(reminded(last), '.'.repeat(12));
    assert.equal(last.prompt.filter(({ role }) => role === 'user').length, 11);
    assert.match(last.prompt.at(-1).content[0].text, /^<system-reminder>.*12 times/s);
  });

  test('the next user message starts from zero, and the old reminders stay', async () => {
    const model = sdk.model(neverListens);
    const { messages } = await sdk.run({ model, tools });
    const again = { role: 'user', content: 'again' };
    await sdk.run({ model, tools, messages: [again, ...messages, again] });
    assert.equal(reminded(model.requests.at(-1)), LOOP + LOOP);
  });

  test('twenty concurrent runs of one agent, on one list of messages, do not mix', async () => {
    let runs = 0;
    const read = tool(() => new Promise((resolve) => setTimeout(resolve, runs++ % 3, 'same')));
    const twice = [call('read', undefined, 'a'), call('read', undefined, 'b')];
    const model = sdk.model((request) => (mayCall(request) ? twice : reminded(request)));
    const ask = sdk.agent({ model, tools: { read } });
    const messages = [{ role: 'user', content: 'go' }];
    const results = await Promise.all(Array.from({ length: 20 }, () => ask({ messages })));
    for (const { text } of results) assert.equal(text, `....${'R.'.repeat(10)}`);
    assert.equal(runs, 20 * 12);
  });

  test("the caller's stopWhen holds, and so does the default of one step", async () => {
    const stepsWith = async (stopWhen) =>
      (await sdk.run({ model: sdk.model(neverListens), tools, stopWhen })).steps;
    assert.equal((await stepsWith([sdk.ai.stepCountIs(4)])).length, 4);
    assert.equal((await stepsWith(undefined)).length, 1);
  });

  test("the caller's prepareStep may prune, add messages and choose tools", async () => {
    const model = sdk.model(neverListens);
    const prepareStep = ({ messages }) => ({
      messages: [{ role: 'user', content: 'a summary' }, ...(messages.length > 1 ? messages.slice(-2) : [])],
      activeTools: ['read'],
    });
    await sdk.run({ model, tools: { ...tools, other: tool(() => '') }, prepareStep });
    // What was pruned may be fetched again, twice.
    assert.equal(model.requests.map(reminded).join(''), `..${LOOP}`);
    assert.deepEqual(toolNames(model.requests[0]), ['read', 'read_saved_output']);
  });

  test('a model that prepareStep names by its id gets the last step too', async (t) => {
    globalThis.AI_SDK_DEFAULT_PROVIDER = { languageModel: () => sdk.model(() => [call('read')]) };
    t.after(() => delete globalThis.AI_SDK_DEFAULT_PROVIDER);
    const { text } = await sdk.run({
      model: sdk.model(inTurn()),
      tools,
      prepareStep: () => ({ model: 'other' }),
    });
    assert.equal(text, STOPPED_TEXT);
  });

  test("tools that an agent's prepareCall brings are guarded", async () => {
    const model = sdk.model(neverListens);
    const ask = sdk.agent({ model, prepareCall: (settings) => ({ ...settings, tools }) });
    assert.equal((await ask({ prompt: 'go' })).text, 'my answer');
    assert.deepEqual(toolNames(model.requests[0]), ['read', 'read_saved_output']);
    assert.equal(reminded(model.requests.at(-1)), LOOP);
  });

  if (sdk.major < 7) return;

  test('a steering message is delivered, and starts from zero', async () => {
    const [steering, outcomes] = [sdk.ai.experimental_createSteering(), []];
    const model = sdk.model((request) => {
      if (model.requests.length === 4) outcomes.push(steering.steer('go on'));
      return neverListens(request);
    });
    await sdk.run({ model, tools, experimental_steering: steering });
    assert.equal((await outcomes[0]).type, 'delivered');
    assert.equal(reminded(model.requests.at(-1)), `..RR${LOOP}`);
  });

  test('prepareStep may rebuild the messages from their two halves', async () => {
    const model = sdk.model(neverListens);
    const prepareStep = (step) => ({ messages: [...step.initialMessages, ...step.responseMessages] });
    await sdk.run({ model, tools, prepareStep });
    assert.equal(reminded(model.requests.at(-1)), LOOP);
  });
});

test('wrong options are refused at once', () => {
  for (const options of [{ maxChar: 1 }, { cap: { provider: 'nobody' } }, { cap: true }, 'text']) {
    assert.throws(() => withTurnGuard({}, options), TurnGuardError);
  }
  assert.throws(() => withTurnGuard(undefined), /settings must be an object/);
});

// turnguard.litellm in the real proxy, with the manual's config, between real clients and a scripted model.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { STOPPED_TEXT } from 'turnguard';
import { python as checkoutPython, root } from '../../scripts/tools.mjs';
import { launch } from '../host/cli.mjs';
import { output } from '../install/support.mjs';
import { read as readPage } from '../node/examples-in-docs.mjs';
import { runTurn } from '../node/wire/clients.mjs';
import {
  ANSWER,
  assertAppendOnly,
  neverListens,
  read,
  readsOn,
  reminded,
  serveModel,
  textAt,
} from '../servers/model-server.mjs';
import { clientOf, install, KEY, python, startProxy, until, WORKERS } from './proxy.mjs';

const WINDOW = 16_000;
const LADDER = '..RRRRRRRRRR';
const FAULT = 'This makes the guard fail.';
const CLAUDE = 'anthropic/claude-opus-5-5';

/** A name that clients ask for, the model behind it, and its `model_info`. */
const DEPLOYMENTS = [
  ['gpt', 'openai/gpt-4o'],
  ['claude', CLAUDE],
  ['vllm', 'hosted_vllm/local'],
  ['chat-only', 'deepseek/deepseek-chat'],
  ['small-gpt', 'openai/gpt-4.1', { max_input_tokens: WINDOW }],
  ['small-claude', 'anthropic/claude-sonnet-5-5', { max_input_tokens: WINDOW }],
  ['sibling-of-small', 'openai/gpt-4.1'],
  ['small-with-fallback', 'openai/gpt-4.1', { max_input_tokens: WINDOW }],
  ['listed-small', 'openai/gpt-4'],
  ['listed-claude', 'anthropic/claude-sonnet-4-5'],
  ['three-steps', 'openai/gpt-4o', { turnguard: { max_steps: 3 } }],
  ['observed', 'openai/gpt-4o', { turnguard: { observe: true } }],
  ['misspelt', 'openai/gpt-4o', { turnguard: { max_stepz: 3 } }],
  ['unguarded', 'openai/gpt-4o', { turnguard: false }],
  // What a refusal teaches stays with the deployment, so each such test has its own.
  ...['overflows', 'refuses-cap', 'refuses-choice'].flatMap((name) => [
    [`${name}-chat`, 'hosted_vllm/local'],
    [`${name}-anthropic`, CLAUDE],
  ]),
];

/** The client's API, and the model that it asks for. The last three have LiteLLM translate. */
const NATIVE = [
  ['chat', 'gpt'],
  ['responses', 'gpt'],
  ['anthropic', 'claude'],
];
const ROUTES = [...NATIVE, ['chat', 'claude'], ['responses', 'chat-only'], ['anthropic', 'vllm']];

let model;
let provider;
let proxy;

/** Has the provider answer with `script`, and gives what it and the proxy see from now on. */
function play(script) {
  model = script;
  provider.requests.length = 0;
  const start = proxy.log().length;
  const log = () => proxy.log().slice(start);
  const lines = (pattern) => [...log().matchAll(pattern)].map(([, it]) => it);
  const events = () => lines(/turnguard (\{.*\})/g).map((it) => JSON.parse(it));
  const event = (type) => until(() => events().find((it) => it.type === type), `a ${type} event`, 10);
  return { requests: provider.requests, log, lines, events, event };
}

const loopsFor = (steps) => (request) =>
  request.results.length < steps && !request.forbidsCalls ? read('a') : ANSWER;
const tokensOf = ({ history }) => Math.round(JSON.stringify(history).length / 4);

function eachWay(routes, title, check) {
  for (const [api, name] of routes) {
    for (const stream of [false, true]) {
      test(`${api} to ${name}${stream ? ', streamed' : ''}: ${title}`, () =>
        check((options) => clientOf(proxy, api, name, { stream, ...options }), { api, name, stream }));
    }
  }
}

function manualsConfig() {
  const blocks = [...readPage('docs/litellm.md').matchAll(/^```yaml\n(.*?)^```/gms)].map(([, it]) => it);
  const toJson = 'import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))';
  return JSON.parse(output(python, ['-c', toJson], { input: blocks.join('') }));
}

before(async () => {
  install();
  provider = await serveModel((request) => model(request));
  const config = manualsConfig();
  config.model_list = DEPLOYMENTS.map(([model_name, model, model_info]) => {
    const api_base = model.startsWith('anthropic') ? provider.url : `${provider.url}/v1`;
    return { model_name, model_info, litellm_params: { model, api_base, api_key: 'unused' } };
  });
  config.litellm_settings.callbacks.push('witness.callback');
  config.router_settings.fallbacks = [{ 'small-with-fallback': ['gpt'] }];
  const witness = fs.readFileSync(new URL('witness.py', import.meta.url));
  proxy = await startProxy(config, { files: { 'witness.py': witness } });
});

after(async () => {
  await proxy?.close();
  provider?.close();
});

describe('a loop', () => {
  eachWay(ROUTES, 'it is reminded and answered, and each request only appends', async (client) => {
    const { requests, event, events, log } = play(neverListens);
    assert.equal((await runTurn(client())).text, ANSWER);
    assert.equal(reminded(requests.at(-1)), LADDER);
    assertAppendOnly(requests);
    assert.equal((await event('stop')).pattern, 'same_call');
    assert.equal(events().filter(({ type }) => type === 'repeat').length, 11);
    assert.doesNotMatch(log(), /Traceback/);
  });

  eachWay(ROUTES, 'calls in the last step are taken out, and all is billed', async (client, { name }) => {
    const { requests, lines } = play(() => read('a'));
    const { text, call } = await runTurn(client());
    assert.deepEqual([text, call, requests.length], [STOPPED_TEXT, undefined, 13]);
    await until(() => lines(RegExp(`billed (${name}) `, 'g')).length >= 13, 'the spend of 13 requests', 20);
  });

  eachWay(NATIVE, 'a client that forces calls past the stop gets a 400', async (client, { api }) => {
    const { requests } = play(() => read('a'));
    const fields = { tool_choice: api === 'anthropic' ? { type: 'any' } : 'required' };
    await assert.rejects(runTurn(client({ fields })), { status: 400, message: /turnguard/ });
    assert.equal(requests.length, 13);
  });

  test('conversations that run at once, on both workers, do not mix', async () => {
    const { requests, lines } = play(neverListens);
    const turns = Array.from({ length: 8 }, (_, n) =>
      runTurn(clientOf(proxy, 'chat', 'gpt', { stream: true, headers: { 'x-litellm-call-id': 'one' } }), {
        tool: () => `the answer for ${'abcdefgh'[n]}`,
      }),
    );
    for (const { text } of await Promise.all(turns)) assert.equal(text, ANSWER);
    assert.deepEqual(requests.filter((it) => it.forbidsCalls).map(reminded), Array(8).fill(LADDER));
    await until(() => new Set(lines(/pid=(\d+)/g)).size === WORKERS, 'both workers', 20);
  });

  test("the proxy's logs keep what the client sent", async () => {
    const { lines } = play(neverListens);
    await runTurn(clientOf(proxy, 'chat', 'vllm'));
    await until(() => lines(/billed vllm edited=(\w+)/g).length >= 13, 'the logs', 20);
    assert.deepEqual(lines(/billed vllm edited=(\w+)/g), Array(13).fill('False'));
  });

  for (const [type, name, path] of [
    ['openai', 'gpt', '/v1'],
    ['openai_responses', 'gpt', '/v1'],
    ['anthropic', 'claude', ''],
  ]) {
    // The CLI's own breaker sees only one call made again and again.
    test(`kimi-code on ${type}: two calls in turn are stopped, though the model goes on`, async (t) => {
      const { requests, event } = play(({ results }) => {
        const args = JSON.stringify({ path: results.length % 2 ? 'notes.txt' : 'big.log', n_lines: 2 });
        return results.length < 40 ? { call: { name: 'Read', args } } : 'Nothing stopped the loop.';
      });
      const settings = { engine: 'current', type, model: name, window: 128_000, maxOutputSize: 4096 };
      const { stdout, stderr } = await launch(t, { url: proxy.url + path, apiKey: KEY, ...settings });
      assert.ok(stdout.includes(STOPPED_TEXT), stdout + stderr.slice(-2000));
      assert.equal((await event('stop')).pattern, 'cycle');
      assert.ok(requests.length < 20, `${requests.length} requests`);
    });
  }
});

describe('size', () => {
  const longTurn = async (name, api = 'chat', options = {}) => {
    const { requests } = play(readsOn(16));
    assert.equal((await runTurn(clientOf(proxy, api, name, options), { tool: textAt })).text, ANSWER);
    return requests;
  };
  const wholeResults = ({ results }) => results.filter((it) => /^part \d+, row 0/.test(it)).length;

  eachWay(NATIVE, 'a large result passes whole', async (client) => {
    const { requests } = play(readsOn(1));
    const large = textAt('a').repeat(12);
    await runTurn(client(), { tool: () => large });
    assert.ok(requests[1].results[0] === large);
  });

  for (const [api, name] of NATIVE) {
    test(`${api}: a long turn fits the window in model_info, and no file is promised`, async () => {
      const requests = await longTurn(`small-${name}`, api, { cap: 1000 });
      assert.ok(Math.max(...requests.map(tokensOf)) <= WINDOW);
      assert.equal(requests.at(-1).results.at(-1), textAt('part 15'));
      assert.doesNotMatch(JSON.stringify(requests.at(-1).history), /output_path|read_saved_output/);
      const files = fs.readdirSync(proxy.cwd, { recursive: true });
      assert.doesNotMatch(files.join(), /turnguard/);
    });
  }

  test("it fits the window in LiteLLM's list", async () => {
    assert.ok(Math.max(...(await longTurn('listed-small')).map(tokensOf)) <= 8192);
  });

  test("another deployment's window hides nothing", async () => {
    assert.equal(wholeResults((await longTurn('sibling-of-small')).at(-1)), 16);
  });

  test('nor does the listed window, under a beta that widens it', async () => {
    const large = textAt('a').repeat(150);
    for (const headers of [{ 'anthropic-beta': 'context-1m-2025-08-07' }, undefined]) {
      const { requests } = play(readsOn(1));
      await runTurn(clientOf(proxy, 'anthropic', 'listed-claude', { headers }), { tool: () => large });
      assert.equal(requests[1].results[0] === large, Boolean(headers));
    }
  });

  test('a fallback gets what the first model had no room for', async () => {
    const history = [];
    play(readsOn(16));
    await runTurn(clientOf(proxy, 'chat', 'gpt'), { tool: textAt, history });
    const { requests } = play(({ body }) => (body.model === 'gpt-4o' ? ANSWER : { refusal: 'Not today.' }));
    await runTurn(clientOf(proxy, 'chat', 'small-with-fallback'), { history });
    assert.ok(wholeResults(requests[0]) < 16);
    assert.equal(wholeResults(requests.at(-1)), 16);
  });
});

describe('a refusal', () => {
  for (const [api, stream] of [
    ['chat', true],
    ['anthropic', false],
  ]) {
    const turn = (name, options) =>
      runTurn(clientOf(proxy, api, `${name}-${api}`, { stream, ...options }), options);

    test(`${api}: after an overflow, the router's next try is cleared`, async () => {
      const reads = readsOn(16);
      const { requests } = play((request) =>
        tokensOf(request) > WINDOW
          ? { refusal: `prompt is too long: ${tokensOf(request)} tokens > ${WINDOW} maximum` }
          : reads(),
      );
      assert.equal((await turn('overflows', { tool: textAt, cap: 1000 })).text, ANSWER);
      const refused = requests.filter(({ refusal }) => refusal).length;
      assert.ok(refused >= 1 && refused <= 2 * WORKERS, `${refused} were refused`);
    });

    test(`${api}: a cap is corrected`, async () => {
      const refusal = 'max_tokens: 8000 > 4096, which is the maximum allowed number of output tokens';
      const { requests } = play(({ cap }) => (cap > 4096 ? { refusal } : ANSWER));
      assert.equal((await turn('refuses-cap', { cap: 8000 })).text, ANSWER);
      assert.deepEqual(
        requests.map(({ cap }) => cap),
        [8000, 4096],
      );
    });

    test(`${api}: the last step goes without a tool choice that the server refuses`, async () => {
      const refusal = 'tool_choice "none" is not supported';
      const { requests } = play(({ forbidsCalls }) => (forbidsCalls ? { refusal } : read('a')));
      assert.equal((await turn('refuses-choice')).text, STOPPED_TEXT);
      assert.equal(requests.length, 14);
    });
  }

  eachWay(NATIVE, "one that nothing corrects is the provider's own", async (client) => {
    play(() => ({ refusal: 'Not today.' }));
    await assert.rejects(runTurn(client()), { status: 400, message: /Not today\./ });
  });

  test('a call with no result gets one', async () => {
    const { requests, event } = play(() => ANSWER);
    const call = { id: 'lost', type: 'function', function: { name: 'read', arguments: '{}' } };
    const history = [
      { role: 'user', content: 'Go.' },
      { role: 'assistant', tool_calls: [call] },
    ];
    await runTurn(clientOf(proxy, 'chat', 'gpt'), { history });
    assert.equal(requests[0].history[2].tool_call_id, 'lost');
    assert.equal((await event('mended')).fault, 'missing_result');
  });
});

describe('a reply', () => {
  for (const [api, name] of NATIVE) {
    test(`${api}: runaway text gets its event, and comes whole`, async () => {
      const runaway = 'Let me check the log once more. '.repeat(1500);
      const { event } = play(() => runaway);
      assert.ok((await runTurn(clientOf(proxy, api, name, { stream: true }))).text === runaway);
      await event('runaway_text');
    });
  }

  eachWay(NATIVE, 'a fault in the guard lets it through', async (client) => {
    const text = `${'a'.repeat(400)}${FAULT}${'b'.repeat(400)}`;
    // In a last step, the stream's earlier events are being held when the fault comes.
    const { log } = play((request) => (request.forbidsCalls ? text : read('a')));
    assert.equal((await runTurn(client())).text, text);
    await until(() => log().includes('a fault that the test asked for'), 'the fault in the log', 10);
  });
});

describe('options', () => {
  const stepsOf = async (name, options) => {
    const played = play(loopsFor(15));
    await runTurn(clientOf(proxy, 'chat', name, options));
    return { ...played, reminders: reminded(played.requests.at(-1)) };
  };

  test("a model's own override those for all", async () => {
    const { requests, event } = await stepsOf('three-steps');
    assert.deepEqual([requests.length, (await event('stop')).pattern], [4, 'max_steps']);
  });

  test('a model can opt out', async () => {
    const { reminders, events } = await stepsOf('unguarded');
    assert.deepEqual([reminders, events()], ['.'.repeat(15), []]);
  });

  test('observing gives the events and changes nothing', async () => {
    const { reminders, event } = await stepsOf('observed');
    assert.equal(reminders, '.'.repeat(15));
    await event('stop');
  });

  test('a wrong one for a model is named in the log, and the request goes through', async () => {
    const { reminders, log } = await stepsOf('misspelt');
    assert.equal(reminders, '.'.repeat(15));
    assert.match(log(), /max_stepz/);
  });

  test('a client cannot set one', async () => {
    const { reminders } = await stepsOf('gpt', { fields: { model_info: { turnguard: false } } });
    assert.equal(reminders, LADDER);
  });

  test('a wrong one for all models stops the proxy from starting', async () => {
    const config = { ...manualsConfig(), model_list: [], callback_settings: { turnguard: { max_stepz: 3 } } };
    await assert.rejects(
      startProxy(config).then((started) => started.close()),
      /max_stepz/,
    );
  });
});

test("its types agree with LiteLLM's", () => {
  const flags = ['--python-executable', python, '--cache-dir', 'target/gateway-mypy'];
  output(checkoutPython, ['-m', 'mypy', ...flags, 'bindings-python/turnguard/litellm'], { cwd: root });
});

// Times concurrent conversations through LiteLLM's proxy, with the callback and without.
//
//     node tests/bench/gateway.mjs [CONVERSATIONS] [STEPS] [ROUNDS]
//
// The model answers at once, so the proxy is never idle, and all of the callback's cost shows.

import { clientOf, install, startProxy, WORKERS } from '../gateway/proxy.mjs';
import { runTurn } from '../node/wire/clients.mjs';
import { ANSWER, read, serveModel, textAt } from '../servers/model-server.mjs';
import { median } from './workloads.mjs';

const [conversations = 100, steps = 12, rounds = 3] = process.argv.slice(2).map(Number);
const ROUTES = [
  ['chat', 'gpt'],
  ['responses', 'gpt'],
  ['anthropic', 'claude'],
];

/** Honest reads, each of about 9 KB. */
const provider = await serveModel(({ results }) => {
  provider.requests.length = 0;
  return results.length < steps ? read(`part ${results.length}`) : ANSWER;
});

const model_list = [
  ['gpt', 'openai/gpt-4o', '/v1'],
  ['claude', 'anthropic/claude-opus-5-5', ''],
].map(([model_name, model, path]) => ({
  model_name,
  litellm_params: { model, api_base: provider.url + path, api_key: 'unused' },
}));

let turns = 0;

async function measure(proxy, count) {
  const latencies = [];
  const start = performance.now();
  const converse = async (_, n) => {
    const client = clientOf(proxy, ...ROUTES[n % ROUTES.length], { stream: true });
    const ask = async (history) => {
      const asked = performance.now();
      const reply = await client.ask(history);
      latencies.push(performance.now() - asked);
      return reply;
    };
    // No two conversations share a text, so that no cache serves one from another.
    const turn = turns++;
    const { text } = await runTurn({ ...client, ask }, { tool: (path) => textAt(`${turn}/${path}`) });
    if (text !== ANSWER) throw new Error(`a conversation ended with: ${text}`);
  };
  await Promise.all(Array.from({ length: count }, converse));
  latencies.sort((a, b) => a - b);
  const at = (share) => latencies[Math.floor(latencies.length * share)];
  const perSecond = (1000 * latencies.length) / (performance.now() - start);
  return { 'requests a second': perSecond, 'median ms': at(0.5), '99th percentile ms': at(0.99) };
}

install();
const proxies = {
  'without the callback': await startProxy({ model_list }),
  'with it': await startProxy({
    model_list,
    litellm_settings: { callbacks: ['turnguard.litellm.callback'] },
  }),
};
const results = Object.fromEntries(Object.keys(proxies).map((name) => [name, []]));
for (const proxy of Object.values(proxies)) await measure(proxy, 2 * WORKERS * ROUTES.length);
for (let round = 0; round < rounds; round++) {
  for (const [name, proxy] of Object.entries(proxies))
    results[name].push(await measure(proxy, conversations));
}
if (proxies['with it'].log().includes('turnguard failed')) throw new Error(proxies['with it'].log());
for (const proxy of Object.values(proxies)) await proxy.close();
provider.close();

const medians = (all) =>
  Object.fromEntries(Object.keys(all[0]).map((key) => [key, +median(all.map((it) => it[key])).toFixed(1)]));
console.log(
  `${conversations} conversations of ${steps} steps, ${WORKERS} workers, median of ${rounds} rounds`,
);
console.table(Object.fromEntries(Object.entries(results).map(([name, all]) => [name, medians(all)])));

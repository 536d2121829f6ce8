// Times prepareRequest on long histories, beside parsing and printing the same body.
// With --bodies, prints those histories for wire.py instead.

import { estimateTokens, prepareRequest, SAVED_OUTPUT_TOOL } from 'turnguard';
import { median } from './workloads.mjs';

const ROUNDS = 11;

function source(step, chars) {
  const line = (n) => `  const total${step} = rows.reduce((sum, row) => sum + row["cost_${n}"], 0);\n`;
  return Array.from({ length: chars / 70 }, (_, n) => line(n)).join('');
}

/** Messages nests its results deepest. */
function history(megabytes, chars) {
  const step = (_, n) => [
    {
      role: 'assistant',
      content: [{ type: 'tool_use', id: `toolu_${n}`, name: 'read', input: { path: `src/${n}.js` } }],
    },
    {
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: `toolu_${n}`, content: source(n, chars) }],
    },
  ];
  const steps = Array.from({ length: (megabytes * 1e6) / (chars * 1.1 + 250) }, step);
  const tools = [{ name: 'read' }, { name: SAVED_OUTPUT_TOOL.name }];
  return { model: 'claude-opus-5-5', tools, messages: [{ role: 'user', content: 'Go.' }, ...steps.flat()] };
}

function* workloads() {
  for (const megabytes of [2, 20]) {
    for (const kilobytes of [100, 2]) {
      const body = history(megabytes, kilobytes * 1000);
      const name = `${megabytes} MB of ${kilobytes} KB results`;
      yield { name, body };
      yield { name: `${name}, cleared for a window`, body, window: 200_000 };
    }
  }
}

async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function measure({ body, window }) {
  const text = JSON.stringify(body);
  const prepare = () => prepareRequest(body, { maxContextTokens: window });
  const first = await milliseconds(prepare);
  const rounds = [];
  while (rounds.length < ROUNDS) {
    rounds.push([await milliseconds(() => JSON.stringify(JSON.parse(text))), await milliseconds(prepare)]);
  }
  const figure = (of) => Number(median(rounds.map(of)).toFixed(1));
  return {
    'JSON, ms': figure(([json]) => json),
    'prepareRequest, ms': figure(([, ours]) => ours),
    times: figure(([json, ours]) => ours / json),
    'first call, ms': Math.round(first),
  };
}

/** A dialogue cannot be cleared, and this one fills nine tenths of its window. */
async function growth() {
  const turn = (_, n) => [
    { role: 'user', content: `Question ${n}: what did order ${n} cost, and why was it late?` },
    { role: 'assistant', content: `Order ${n} cost ${n * 3} euros. It waited for a part.` },
  ];
  const time = async (turns) => {
    const messages = Array.from({ length: turns }, turn).flat();
    const body = { ...history(0, 1), messages };
    const maxContextTokens = Math.round(estimateTokens(body, { model: body.model }) / 0.9);
    const rounds = [];
    while (rounds.length < ROUNDS)
      rounds.push(await milliseconds(() => prepareRequest(body, { maxContextTokens })));
    return median(rounds);
  };
  const [few, many] = [await time(1000), await time(10_000)];
  return { '10,000 turns over 1,000, times': Number((many / few).toFixed(1)) };
}

async function besideLarge() {
  const [small, large] = [history(0.02, 2000), history(10, 2000)];
  const all = milliseconds(() => Promise.all(Array.from({ length: 6 }, () => prepareRequest(large))));
  const one = await milliseconds(() => prepareRequest(small));
  return {
    'six requests of 10 MB, ms': Math.round(await all),
    'a small one beside them, ms': Math.round(one),
  };
}

if (process.argv.includes('--bodies')) {
  for (const workload of workloads()) console.log(JSON.stringify(workload));
} else {
  const rows = {};
  for (const workload of workloads()) rows[workload.name] = await measure(workload);
  console.table(rows);
  console.table({ ...(await growth()), ...(await besideLarge()) });
}

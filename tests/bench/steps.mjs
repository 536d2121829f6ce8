// Times one step of the AI SDK late in a long turn, with the guard and without. The model takes no time.

import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';
import { median } from './workloads.mjs';

const TIMED_STEPS = 21;
const textAt = (n) => Array.from({ length: 30 }, (_, row) => `part ${n}, row ${row}: all is well\n`).join('');
const call = (n) => ({ type: 'tool-call', toolCallId: `call_${n}`, toolName: 'read', input: { n } });
const step = (_, n) => [
  { role: 'assistant', content: [call(n)] },
  {
    role: 'tool',
    content: [{ ...call(n), type: 'tool-result', output: { type: 'text', value: textAt(n) } }],
  },
];

async function milliseconds(steps, wrap) {
  const times = [];
  const model = new MockLanguageModelV3({
    async doGenerate() {
      const n = steps + times.push(performance.now());
      const usage = { inputTokens: {}, outputTokens: {} };
      const content = [{ ...call(n), input: JSON.stringify({ n }) }];
      return { content, finishReason: { unified: 'tool-calls' }, usage, warnings: [] };
    },
  });
  const messages = [{ role: 'user', content: 'Go.' }, ...Array.from({ length: steps }, step).flat()];
  const tools = { read: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => textAt(n) }) };
  await generateText(wrap({ model, messages, tools, stopWhen: stepCountIs(TIMED_STEPS + 1) }));
  const gaps = times.slice(1).map((time, at) => time - times[at]);
  return Number(median(gaps).toFixed(1));
}

const rows = {};
await milliseconds(200, withTurnGuard);
for (const steps of [200, 2_000]) {
  rows[`AI SDK, ${steps} steps`] = {
    'no guard, ms': await milliseconds(steps, (settings) => settings),
    'guarded, ms': await milliseconds(steps, withTurnGuard),
  };
}
console.table(rows);

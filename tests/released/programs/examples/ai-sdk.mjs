// A model reads the same long log until it is reminded, and then searches the saved copy.
// The model is scripted, so this needs no key: node examples/ai-sdk.mjs

import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';

const healthy = 'INFO all is well\n'.repeat(3000);
const readLog = tool({ inputSchema: z.object({}), execute: () => `${healthy}FATAL disk full\n${healthy}` });

const { text } = await generateText(
  withTurnGuard(
    { model: scriptedModel(), tools: { readLog }, stopWhen: stepCountIs(30), prompt: 'Why did it crash?' },
    { onEvent: (event) => console.log(event.type, event.toolName, event.count ?? event.path) },
  ),
);
console.log(text);

function scriptedModel() {
  function reply(prompt) {
    const last = prompt.at(-1).content[0].output?.value ?? '';
    const call = (toolName, input) => ({
      type: 'tool-call',
      toolCallId: `call_${prompt.length}`,
      toolName,
      input,
    });
    if (last.includes('disk full')) return { type: 'text', text: `Found: ${last.match(/FATAL.*/)}` };
    if (!last.includes('<system-reminder>')) return call('readLog', '{}');
    return call(
      'read_saved_output',
      JSON.stringify({ path: last.match(/output_path: (.*)/)[1], pattern: 'FATAL' }),
    );
  }
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const part = reply(prompt);
      const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls' };
      return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
}

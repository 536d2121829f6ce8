// Compiled against each version of the AI SDK, never run: guarded settings keep their types.

import { generateText, type LanguageModel, Output, streamText, ToolLoopAgent, tool } from 'ai';
import type { Stop } from 'turnguard';
import { stopOf, withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';

declare const model: LanguageModel;
const schema = z.object({ path: z.string() });
const tools = { size: tool({ inputSchema: schema, execute: ({ path }) => path.length }) };

export async function whole(): Promise<[string, number | undefined]> {
  const { output, staticToolResults } = await generateText(
    withTurnGuard({
      model,
      tools,
      messages: [{ role: 'user', content: 'go' }],
      output: Output.object({ schema }),
      prepareStep: ({ messages }) => ({ messages: messages.slice(-9), activeTools: ['size'] }),
      onStepFinish: (step) => void step.staticToolResults[0]?.output.toFixed(),
      onFinish: ({ text }) => void text.trim(),
    }),
  );
  return [output.path, staticToolResults[0]?.output];
}

export async function agent(): Promise<number | undefined> {
  const settings = withTurnGuard(
    { model, tools, instructions: 'Be brief.' },
    { cap: { provider: 'openai' } },
  );
  return (await new ToolLoopAgent(settings).generate({ prompt: 'go' })).staticToolResults[0]?.output;
}

export const stops: Promise<Stop | undefined>[] = [
  stopOf(streamText(withTurnGuard({ model, tools, prompt: 'go' }))),
  generateText(withTurnGuard({ model, tools, prompt: 'go' })).then(stopOf),
];

streamText(withTurnGuard({ model, tools, prompt: 'go', toolChoice: 'required', activeTools: ['size'] }));
streamText(withTurnGuard({ model, prompt: 'go', stopWhen: ({ steps }) => steps.length > 9 }));
// @ts-expect-error There is no such tool.
streamText(withTurnGuard({ model, tools, prompt: 'go', activeTools: ['missing'] }));
// @ts-expect-error The option is maxChars.
withTurnGuard({ model }, { maxChar: 1 });

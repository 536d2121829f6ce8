// Compiled, never run: `params` spreads into each client's request with no cast.

import type Anthropic from '@anthropic-ai/sdk';
import type { GoogleGenAI } from '@google/genai';
import type OpenAI from 'openai';
import { CapGuard, computeCompletionCap } from 'turnguard';

const request = { model: 'model', messages: [] };

export async function ask(openai: OpenAI, anthropic: Anthropic, google: GoogleGenAI, provider: string) {
  const chat = await new CapGuard({ provider }).send({}, (params) =>
    openai.chat.completions.create({ ...request, ...params }),
  );
  const claude = new CapGuard({ provider: 'anthropic' });
  const message = await claude.send({}, (params) => anthropic.messages.create({ ...request, ...params }));
  anthropic.messages.create({ ...request, ...claude.begin().params });
  anthropic.messages.create({ ...request, ...computeCompletionCap({ provider: 'anthropic' }).params });
  // @ts-expect-error Only Anthropic always gets a cap.
  anthropic.messages.create({ ...request, ...computeCompletionCap({ provider: 'openai' }).params });

  const { params } = computeCompletionCap({ provider: 'google-genai' });
  google.models.generateContent({ model: 'model', contents: '', config: { ...params } });
  const guards: CapGuard[] = [claude];
  return [chat.choices, message.content, guards];
}

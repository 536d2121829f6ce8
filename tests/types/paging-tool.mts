// Compiled, never run: the paging tool's entry fits each client's `tools` with no cast.

import type Anthropic from '@anthropic-ai/sdk';
import type { GoogleGenAI } from '@google/genai';
import type OpenAI from 'openai';
import { savedOutputTool } from 'turnguard';

export function ask(openai: OpenAI, anthropic: Anthropic, google: GoogleGenAI, model: string) {
  openai.chat.completions.create({ model, messages: [], tools: [savedOutputTool('chat')] });
  openai.responses.create({ model, input: '', tools: [savedOutputTool('responses')] });
  anthropic.messages.create({ model, max_tokens: 1, messages: [], tools: [savedOutputTool('anthropic')] });
  google.models.generateContent({ model, contents: '', config: { tools: [savedOutputTool('gemini')] } });
  // @ts-expect-error Each format has its own shape.
  anthropic.messages.create({ model, max_tokens: 1, messages: [], tools: [savedOutputTool('chat')] });
}

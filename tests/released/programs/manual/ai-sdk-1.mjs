import { anthropic } from '@ai-sdk/anthropic';
import { ToolLoopAgent, tool } from 'ai';
import { stopOf, withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';

const tools = { readLog: tool({ inputSchema: z.object({}), execute: () => 'No space left.' }) };
const settings = { model: anthropic('claude-sonnet-5-5'), tools };
const agent = new ToolLoopAgent(withTurnGuard(settings, { maxContextTokens: 1_000_000 }));

const result = await agent.generate({ prompt: 'Why did the build fail?' });
console.log((await stopOf(result))?.pattern); // same_call

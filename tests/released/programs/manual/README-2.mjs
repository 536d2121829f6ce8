import { anthropic } from '@ai-sdk/anthropic';
import { ToolLoopAgent, tool } from 'ai';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { z } from 'zod';

const tools = { readLog: tool({ inputSchema: z.object({}), execute: () => 'No space left.' }) };
const agent = new ToolLoopAgent(withTurnGuard({ model: anthropic('claude-sonnet-5-5'), tools }));
console.log((await agent.generate({ prompt: 'Why did the build fail?' })).text);

import { estimateTokens } from 'turnguard';

const usage = {
  staticPromptTokens: estimateTokens({ system: 'Be brief.', tools: [] }),
  estimatedTailTokens: estimateTokens([{ role: 'user', content: 'Read the log.' }]),
};

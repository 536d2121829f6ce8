import { computeCompletionCap } from 'turnguard';

const cap = computeCompletionCap({
  provider: 'openai',
  maxContextTokens: 131_072,
  usedContextTokens: 100_000,
  maxOutputSize: 65_536,
});
console.log(cap.params, cap.reason); // { max_tokens: 31072 } room

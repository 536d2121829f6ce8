import { classifyProviderError } from 'turnguard';

const error = 'input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000';
const { kind, action, promptTokens } = classifyProviderError(error);
console.log(kind, action, promptTokens); // cap_exceeds_window retry 150000

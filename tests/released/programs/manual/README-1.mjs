import OpenAI from 'openai';
import { guardFetch } from 'turnguard/fetch';

const client = new OpenAI({ fetch: guardFetch({ maxContextTokens: 1_000_000 }) }); // the one line

const tools = [{ type: 'function', function: { name: 'read_log' } }];
const messages = [{ role: 'user', content: 'Why did the build fail?' }];
for (;;) {
  const [{ message }] = (await client.chat.completions.create({ model: 'gpt-5.5', tools, messages })).choices;
  messages.push(message);
  if (!message.tool_calls) break;
  for (const { id } of message.tool_calls) messages.push({ role: 'tool', tool_call_id: id, content: 'No space left.' });
}
console.log(messages.at(-1).content);

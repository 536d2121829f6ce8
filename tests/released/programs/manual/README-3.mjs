import OpenAI from 'openai';
import { TurnGuard } from 'turnguard';

const { completions } = new OpenAI().chat;
const tools = [{ type: 'function', function: { name: 'read_log' } }];
const messages = [{ role: 'user', content: 'Why did the build fail?' }];

const guard = new TurnGuard(); // one for each turn
for (;;) {
  const tool_choice = guard.stopped ? 'none' : 'auto';
  const [{ message }] = (await completions.create({ model: 'gpt-5.5', tools, tool_choice, messages })).choices;
  messages.push(message);
  if (!message.tool_calls || guard.stopped) break;
  const calls = message.tool_calls.map(({ id, function: it }) => ({ id, name: it.name, args: it.arguments }));
  const { results } = await guard.runStep(calls, () => 'No space left.');
  messages.push(...results.map(({ result }, at) => ({ role: 'tool', tool_call_id: calls[at].id, content: result.output })));
}
console.log(messages.at(-1).content);

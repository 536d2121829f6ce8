import { GoogleGenAI } from '@google/genai';
import { prepareRequest } from 'turnguard';

const { models } = new GoogleGenAI({});
const config = { tools: [{ functionDeclarations: [{ name: 'read_log' }] }] };
const contents = [{ role: 'user', parts: [{ text: 'Why did the build fail?' }] }];
for (;;) {
  const { body, stopTurn } = await prepareRequest({ model: 'gemini-3.8-flash', config, contents });
  const reply = await models.generateContent(body);
  if (stopTurn || !reply.functionCalls) break;
  const result = ({ name }) => ({ functionResponse: { name, response: { output: 'No space left.' } } });
  contents.push(reply.candidates[0].content, { role: 'user', parts: reply.functionCalls.map(result) });
}

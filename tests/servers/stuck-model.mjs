// The model that the manual's examples talk to. It calls its first tool for as long as it may, so an
// example ends only if its guard works.
// Run by itself, it prints the variables that lead the providers' SDKs to it, as one line of JSON.

import { fileURLToPath } from 'node:url';
import { ANSWER, serveModel } from './model-server.mjs';

const MOST_STEPS = 15;
const SAMPLES = { string: 'build.log', integer: 1, number: 1, boolean: true, array: [], object: {} };

function stuck({ tools: [tool] = [], results, forbidsCalls }) {
  if (results.length > MOST_STEPS) return { refusal: 'nothing stopped the loop' };
  if (!tool || forbidsCalls) return ANSWER;
  const { properties = {} } = tool.parameters ?? tool.input_schema ?? {};
  const args = Object.entries(properties).map(([name, { type }]) => [name, SAMPLES[type]]);
  return { call: { name: tool.name, args: JSON.stringify(Object.fromEntries(args)) } };
}

/** Returns the environment for a program that is to use it, and a way to `close` it. */
export async function serveStuckModel() {
  const { url, close } = await serveModel(stuck);
  const env = {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_BASE: `${url}/v1`,
    OPENAI_API_KEY: 'unused',
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'unused',
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: 'unused',
    LANGSMITH_TRACING: 'false',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
    PYDANTIC_AI_NO_BANNER: '1',
    PYDANTIC_AI_NO_VERSION_CHECK: '1',
  };
  return { env, close };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(JSON.stringify((await serveStuckModel()).env));
}

// The table in tests/scenarios, through each of Node's ways in.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs } from 'ai';
import OpenAI from 'openai';
import { runSavedOutputTool, STOPPED_TEXT, savedOutputTool, TurnGuard } from 'turnguard';
import { withTurnGuard } from 'turnguard/ai-sdk';
import { guardFetch } from 'turnguard/fetch';
import { z } from 'zod';
import { SCENARIOS, serveScenarios } from '../scenarios/table.mjs';
import { tempDir } from './support.mjs';

const TOOLS = [{ type: 'function', function: { name: 'look' } }, savedOutputTool('chat')];
const PROMPT = { role: 'user', content: 'Go.' };

/** A hand-written loop. `runCalls` gives the outputs of a step's calls. */
async function loop({ baseURL, fetch, history = [], runCalls, mayCall = () => true }) {
  const { completions } = new OpenAI({ baseURL, apiKey: 'k', fetch }).chat;
  const messages = [...history, PROMPT];
  for (;;) {
    const body = { model: 'm', tools: TOOLS, messages, tool_choice: mayCall() ? undefined : 'none' };
    const [{ message }] = (await completions.create(body)).choices;
    if (!message.tool_calls) return message.content;
    const calls = message.tool_calls.map(({ id, function: it }) => ({
      id,
      name: it.name,
      args: it.arguments,
    }));
    const outputs = await runCalls(calls);
    messages.push(
      message,
      ...calls.map(({ id }, at) => ({ role: 'tool', tool_call_id: id, content: outputs[at] })),
    );
  }
}

const WAYS = {
  TurnGuard({ baseURL, look, options, outputDir }) {
    const settings = { ...options, outputDir, readTool: { name: 'read_saved_output' } };
    const guard = new TurnGuard(settings);
    const execute = ({ name, args }) =>
      name === 'look' ? look(JSON.parse(args)) : runSavedOutputTool(JSON.parse(args), settings);
    const runCalls = async (calls) =>
      (await guard.runStep(calls, execute)).results.map((it) => it.result.output);
    return loop({ baseURL, runCalls, mayCall: () => !guard.stopped });
  },

  fetch({ baseURL, look, options, lostCall: lost }) {
    const call = lost && {
      id: lost.id,
      type: 'function',
      function: { name: lost.name, arguments: lost.args },
    };
    const history = lost && [PROMPT, { role: 'assistant', tool_calls: [call] }];
    const execute = ({ name, args }) => (name === 'look' ? look(JSON.parse(args)) : 'Not found.');
    return loop({
      baseURL,
      history,
      fetch: guardFetch(options),
      runCalls: (it) => Promise.all(it.map(execute)),
    });
  },

  async 'ai-sdk'({ baseURL, look, options, lostCall: lost }) {
    const call = lost && {
      type: 'tool-call',
      toolCallId: lost.id,
      toolName: lost.name,
      input: JSON.parse(lost.args),
    };
    const settings = {
      model: createOpenAICompatible({ name: 'local', baseURL })('m'),
      tools: { look: { inputSchema: z.object({ path: z.string() }), execute: look } },
      stopWhen: stepCountIs(50),
    };
    const messages = [...(lost ? [PROMPT, { role: 'assistant', content: [call] }] : []), PROMPT];
    return (await generateText({ ...withTurnGuard(settings, options), messages })).text;
  },
};

for (const [way, play] of Object.entries(WAYS)) {
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    if (way === 'TurnGuard' && scenario.needsRequest) continue;
    test(`${way}: ${name}`, async (t) => {
      const server = await serveScenarios();
      t.after(server.close);
      const url = `${server.url}/${name}/${way}`;
      const look = async (args) =>
        (await fetch(`${url}/look`, { method: 'POST', body: JSON.stringify(args) })).json();
      const text = await play({ ...scenario, baseURL: `${url}/v1`, look, outputDir: tempDir(t) });
      const counts = await (await fetch(`${url}/counts`)).json();
      assert.deepEqual({ text: text.replace(STOPPED_TEXT, 'STOPPED_TEXT'), ...counts }, scenario.expect);
    });
  }
}

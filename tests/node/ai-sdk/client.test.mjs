// A whole loop through the AI SDK's OpenAI-compatible client, and the example.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { chatAnswer } from '../../servers/scripted-server.mjs';
import { tempDir } from '../support.mjs';
import { onEachSdk, tool } from './support.mjs';

const READ = { name: 'read', arguments: '{"path":"a"}' };

await onEachSdk((sdk) => {
  test('previews, reminders and the last step reach the wire', async (t) => {
    const { model, bodies } = await sdk.served(t, (body) =>
      chatAnswer(body, body.tools ? READ : 'my answer'),
    );
    const tools = { read: tool(() => 'a line of the log\n'.repeat(5000)) };
    assert.equal((await sdk.run({ model, tools }, { outputDir: tempDir(t) })).text, 'my answer');

    const { messages, ...last } = bodies.at(-1);
    const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    assert.equal(results.map((text) => text[0]).join(''), 'TT<<<<<<<<<<');
    for (const text of results) assert.match(text, /^next_step: .*read_saved_output\(/m);
    assert.deepEqual([last.tools, last.tool_choice], [undefined, undefined]);
  });
});

test('the example finds its marker', () => {
  const example = fileURLToPath(new URL('../../../examples/ai-sdk.mjs', import.meta.url));
  assert.match(execFileSync(process.execPath, [example], { encoding: 'utf8' }), /^Found: .*disk full$/m);
});

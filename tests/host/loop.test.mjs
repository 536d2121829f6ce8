// Every swap at once, with a model that repeats a call whose output is too long.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chatAnswer } from '../servers/scripted-server.mjs';
import { RELEASE_OF, runCli } from './cli.mjs';

const READ = { name: 'Read', arguments: '{"path":"big.log"}' };
const PRINT = { name: 'Bash', arguments: '{"command":"cat big.log"}' };
const PEEK = { name: 'Read', arguments: '{"path":"big.log","n_lines":5}' };
const edits = ['cap', 'tail', 'staticPrompt', 'compaction', 'dedupe', 'save'];

for (const engine of Object.keys(RELEASE_OF)) {
  test(`${engine}: no cap is guessed, reminders outlast the cut, and the turn stops`, async (t) => {
    const isCurrent = engine === 'current';
    // In 2.1.0 it is Bash's output that is saved, since Read bounds its own.
    const calls = isCurrent ? [...Array(3).fill(PRINT), ...Array(20).fill(PEEK)] : Array(20).fill(READ);
    const reply = (body, index) => chatAnswer(body, calls[index] ?? 'Nothing stopped me.');
    const bodies = await runCli(t, { engine, edits, reply, type: 'openai', window: 262_144 });

    assert.equal(bodies.length, isCurrent ? 3 + 12 + 1 : 12, 'only 2.1.0 has an answer step');
    for (const body of bodies) assert.equal(body.max_tokens ?? body.max_completion_tokens, undefined);
    const results = bodies.at(-1).messages.filter(({ role }) => role === 'tool');
    for (const [index, { content }] of results.slice(0, 3).entries()) {
      assert.equal(content.split('<system-reminder>').length - 1, index < 2 ? 0 : 1);
      assert.match(content, /^output_size_lines: .*^output_path: /ms);
      if (isCurrent) assert.match(content, /^Tool output exceeded.*^task_id: /ms);
    }
  });
}

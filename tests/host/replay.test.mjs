// `turnguard replay` on the transcript that each published CLI writes, and on the requests that it sent.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outline, reportOn, turnguard } from '../node/replay/support.mjs';
import { tempDir } from '../node/support.mjs';
import { chatAnswer } from '../servers/scripted-server.mjs';
import { beforeRelease, RELEASE_OF, runCli } from './cli.mjs';

for (const engine of Object.keys(RELEASE_OF)) {
  test(
    `${engine}: a transcript replays as its requests do`,
    engine === 'current' ? {} : beforeRelease,
    async (t) => {
      // The host's own rule misses two calls in turn. v1 adds a note at step 10, which starts the count again.
      const peek = (n) => ({ name: 'Read', arguments: `{"path":"notes.txt","n_lines":${100 + (n % 2)}}` });
      const reply = (body, index) => chatAnswer(body, index < 26 ? peek(index) : 'done');
      const home = tempDir(t);
      const bodies = await runCli(t, { engine, reply, home, type: 'openai', window: 262_144 });

      const sent = reportOn(t, bodies);
      const { stdout, stderr } = turnguard(t, ['replay', '--json', `${home}/sessions`]);
      const recorded = JSON.parse(stdout);
      assert.deepEqual([sent.total.requests, sent.total.loops, stderr], [27, 1, '']);
      assert.deepEqual(outline(recorded), outline(sent));
      const ratio = recorded.total.unguarded.peakTokens / sent.total.unguarded.peakTokens;
      assert.ok(Math.abs(ratio - 1) < 0.05, `the transcript's peak is ${ratio} of the requests'`);
    },
  );
}

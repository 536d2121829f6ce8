// The cap that the host's own providers put on the wire once its completion budget is replaced.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { beforeRelease, RELEASE_OF, runCli } from './cli.mjs';

const CAP_IN = {
  anthropic: (body) => body.max_tokens,
  openai_responses: (body) => body.max_output_tokens,
  'google-genai': (body) => body.generationConfig?.maxOutputTokens,
};

const OPT_OUT = { KIMI_MODEL_MAX_COMPLETION_TOKENS: '0' };

const CASES = [
  ["a known model's ceiling", { type: 'anthropic', model: 'claude-opus-4-1' }, 32_000],
  ['64,000 for an unknown model', { type: 'anthropic' }, 64_000],
  ['the same after an opt-out', { type: 'anthropic', variables: OPT_OUT }, 64_000],
  ['an explicit cap', { type: 'anthropic', maxOutputSize: 4096 }, 4096],
  ['the same for a Kimi model', { type: 'kimi', protocol: 'anthropic' }, 64_000],
  ['no cap', { type: 'openai_responses' }, undefined],
  ['an explicit cap', { type: 'openai_responses', maxOutputSize: 4096 }, 4096],
  ['no cap', { type: 'google-genai' }, undefined],
  ['an explicit cap', { type: 'google-genai', maxOutputSize: 4096 }, 4096],
];

for (const engine of Object.keys(RELEASE_OF)) {
  describe(engine, beforeRelease, () => {
    for (const [title, model, wanted] of CASES) {
      const api = model.protocol ?? model.type;
      test(`${api}: ${title}`, async (t) => {
        const reply = () => 'Only the request matters.';
        const [body] = await runCli(t, { engine, edits: ['cap'], reply, window: 262_144, ...model });
        assert.equal(CAP_IN[api](body), wanted);
      });
    }
  });
}

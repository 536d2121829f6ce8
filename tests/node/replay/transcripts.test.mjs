// Transcripts in the shapes that Claude Code 2.1 and kimi-code write. tests/host has kimi-code's own.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { jsonLines, LOOP, outline, reportOn, times, turnguard } from './support.mjs';

const text = (words) => ({ type: 'text', text: words });
const LONG = 'A line of the file. '.repeat(2000);
const peakOf = (report) => report.total.unguarded.peakTokens;

describe('Claude Code', () => {
  /** Gives each line a `uuid`, and the line before it for a parent unless it names one. */
  const linked = (...lines) =>
    lines.flat(2).map((line, n) => ({
      parentUuid: n > 0 ? `u${n - 1}` : null,
      isSidechain: false,
      uuid: `u${n}`,
      sessionId: 's',
      ...line,
    }));
  const user = (content, more) => ({ type: 'user', message: { role: 'user', content }, ...more });
  const reply = (id, block, model = 'claude-opus-5-5') => ({
    type: 'assistant',
    message: { id, role: 'assistant', model, content: [block] },
  });
  const call = (n, path = 'a') =>
    reply(`msg_${n}`, { type: 'tool_use', id: `toolu_${n}${path}`, name: 'Read', input: { path } });
  const result = (n, path = 'a', content = 'Empty.') =>
    user([{ type: 'tool_result', tool_use_id: `toolu_${n}${path}`, content }]);
  const step = (n) => [
    reply(`msg_${n}`, { type: 'thinking', thinking: 'Again.', signature: 'c2ln' }),
    call(n),
    result(n),
  ];
  const answer = reply('msg_end', text('Done.'));

  test('a reply spans several lines, among lines of bookkeeping', (t) => {
    const outage = reply('msg_error', text('API Error: 529'), '<synthetic>');
    const lines = linked(
      user('Go.'),
      times(10, step),
      outage,
      times(10, (n) => step(n + 10)),
      answer,
    );
    const noted = lines.flatMap((line) => [{ type: 'file-history-snapshot', snapshot: {} }, line]);
    assert.deepEqual(outline(reportOn(t, noted)), [LOOP]);
  });

  test("a result may come before its reply's next call", (t) => {
    const lines = linked(
      user('Go.'),
      call(0),
      result(0),
      call(0, 'b'),
      { ...result(0, 'b'), parentUuid: 'u1' },
      answer,
    );
    assert.deepEqual(outline(reportOn(t, lines)), [[2]]);
  });

  test('the tools and attachments count where they are recorded', (t) => {
    const lines = linked(user('Go.'), answer);
    const shape = {
      type: 'api-request-shape',
      shape: { system: [text('Be brief.')], tools: [{ name: 'Read', description: LONG }] },
    };
    const attached = linked(
      user('Go.'),
      { type: 'attachment', rendered: [{ content: LONG }], renderedRole: 'system' },
      answer,
    );
    const [plain, ...larger] = [lines, [shape, ...lines], attached].map((log) => peakOf(reportOn(t, log)));
    assert.ok(plain < 100 && larger.every((peak) => peak > 10_000), String([plain, larger]));
  });

  for (const [title, between] of [
    ['a compaction', [{ type: 'system', subtype: 'compact_boundary', parentUuid: null }, user('A summary.')]],
    ['a rewind', [user('Try the other.', { parentUuid: 'u1' })]],
  ]) {
    test(`${title} shortens the history, and the conversation goes on`, (t) => {
      const start = [
        user('Hello.'),
        reply('msg_hi', text('Hello.')),
        user('Go.'),
        call(0),
        result(0, 'a', LONG),
        answer,
      ];
      const [before, whole] = [[], [...between, call(1, 'b'), result(1, 'b', LONG)]].map((more) =>
        reportOn(t, linked(start, more)),
      );
      assert.deepEqual([outline(before), outline(whole)], [[[3]], [[5]]]);
      assert.ok(peakOf(whole) < 1.1 * peakOf(before));
    });
  }

  test("in a folder, a subagent is a conversation, a session's copy is none, and other files pass", (t) => {
    const session = linked(user('Go.'), times(20, step), answer);
    const subagent = linked(user('Look.'), step(0), answer).map((line) => ({
      ...line,
      isSidechain: true,
      agentId: 'a1',
    }));
    const { stdout, stderr } = turnguard(t, ['replay', '--json', 'projects'], {
      'projects/app/1.jsonl': jsonLines(session),
      'projects/app/2.jsonl': jsonLines(session.slice(0, 10)),
      'projects/app/2/subagents/agent-a1.jsonl': jsonLines(subagent),
      'projects/app/2/subagents/agent-a1.meta.json': '{"agentType": "Explore"}',
      'projects/app/notes.md': '# Notes',
    });
    assert.deepEqual([outline(JSON.parse(stdout)), stderr], [[LOOP, [2]], '']);
  });
});

describe('kimi-code', () => {
  const prompt = (words) => [
    { type: 'turn.prompt', input: [text(words)], origin: { kind: 'user' } },
    {
      type: 'context.append_message',
      message: { role: 'user', content: [text(words)], origin: { kind: 'user' } },
    },
  ];
  const loopEvents = (...events) =>
    [{ type: 'step.begin' }, ...events, { type: 'step.end' }].map((event) => ({
      type: 'context.append_loop_event',
      event,
    }));
  const step = (n, output = 'Empty.') =>
    loopEvents(
      { type: 'content.part', part: { type: 'think', think: 'Again.' } },
      {
        type: 'tool.call',
        toolCallId: `functions.ReadTheFile:${n}`,
        name: 'ReadTheFile',
        args: { path: 'a' },
      },
      { type: 'tool.result', toolCallId: `functions.ReadTheFile:${n}`, result: { output } },
    );
  const answer = loopEvents({ type: 'content.part', part: text('Done.') });
  const session = (...lines) => [{ type: 'metadata', protocol_version: '1.5' }, ...lines.flat(2)];

  test('two sessions with the same ids, and a step that failed', (t) => {
    const loop = (task) => session(prompt(task), loopEvents(), times(20, step), answer);
    assert.deepEqual(outline(reportOn(t, [...loop('Go.'), ...loop('Go on.')])), [LOOP, LOOP]);
  });

  for (const [title, between] of [
    ['a compaction', [{ type: 'context.apply_compaction', summary: 'A summary.', compactedCount: 6 }]],
    ['an undo', [{ type: 'context.undo', count: 1 }, ...prompt('Try the other.')]],
  ]) {
    test(`${title} shortens the history, and the conversation goes on`, (t) => {
      const start = [prompt('Hello.'), answer, prompt('Go.'), step(0, LONG), answer];
      const [before, whole] = [[], [between, step(1, [text(LONG)]), answer]].map((more) =>
        reportOn(t, session(start, more)),
      );
      assert.deepEqual([outline(before), outline(whole)], [[[3]], [[5]]]);
      assert.ok(peakOf(before) > 10_000 && peakOf(whole) < 1.1 * peakOf(before));
    });
  }
});

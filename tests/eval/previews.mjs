// How many of the lines that explain a failed build the model is shown.

import { stripVTControlCharacters } from 'node:util';
import { finalizeToolResult } from 'turnguard';
import { ratio, sum } from './numbers.mjs';

/** A line counts as shown if so many of its first characters are. A shorter one could be anywhere. */
const [COMPARED_CHARS, MIN_CHARS] = [80, 8];

const CUTS = {
  'first 2,000, last 1,000': (text) => `${text.slice(0, 2000)}\n${text.slice(-1000)}`,
  'last 8,000': (text) => text.slice(-8000),
  async turnguard(text) {
    const call = { toolName: 'Bash', toolCallId: 'call_1', result: { output: text } };
    return (await finalizeToolResult({ ...call, store: (name) => name })).result.output;
  },
};

const visible = (text) => stripVTControlCharacters(text).replace(/[\s\p{Cc}]/gu, '');

/** What a terminal leaves of each marked line, without its timestamp. */
function markedLines({ text, evidence }) {
  const lines = text.split('\n');
  const marked = evidence.map((number) => {
    const drawings = (lines[number - 1] ?? '').split('\r').map(visible).filter(Boolean);
    return (drawings.at(-1) ?? '').replace(/^[\d-]{10}T[\d:.]+Z/, '').slice(0, COMPARED_CHARS);
  });
  return [...new Set(marked)].filter((line) => line.length >= MIN_CHARS);
}

export async function scorePreviews(logs) {
  const marked = logs.map((log) => ({ ...log, lines: markedLines(log) })).filter((it) => it.lines.length > 0);
  const columns = {};
  for (const [name, cut] of Object.entries(CUTS)) {
    const groups = new Map([['all logs', []]]);
    for (const { id, text, lines } of marked) {
      const shown = await cut(text);
      const haystack = visible(shown);
      const recall = sum(lines, (line) => haystack.includes(line)) / lines.length;
      for (const group of ['all logs', String(id).split('/')[0]]) {
        groups.set(group, [...(groups.get(group) ?? []), { recall, chars: shown.length }]);
      }
    }
    const mean = (group, field) =>
      ratio(
        sum(group, (log) => log[field]),
        group.length,
      );
    columns[name] = {
      logs: marked.length,
      'mean characters': Math.round(mean(groups.get('all logs'), 'chars')),
      ...Object.fromEntries([...groups].map(([it, group]) => [`recall, ${it}`, mean(group, 'recall')])),
    };
  }
  return columns;
}

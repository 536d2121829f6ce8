// Prints the figures that the manual gives on public data, for the package as it is built.

import { readArguments, readDataSet } from './data.mjs';
import { scoreLoops, scoreRunawayText } from './loops.mjs';
import { scorePreviews } from './previews.mjs';
import { scoreWindows } from './windows.mjs';

const { folder, scorers, every, json } = readArguments();
const all = (name) => readDataSet(folder, name);
const sample = (name) => all(name).filter((_, index) => index % every === 0);

const TABLES = {
  loops: {
    loops: () => scoreLoops(sample('agent-runs')),
    'loops in long runs': () => scoreLoops(sample('long-runs')),
    'runaway text': () => scoreRunawayText(sample('long-runs')),
  },
  previews: { previews: () => scorePreviews(sample('ci-logs')) },
  windows: { windows: () => scoreWindows(sample('long-runs'), all('long-runs')) },
};

/** As Markdown, like the tables of the manual. */
function printTable(title, columns) {
  const names = Object.keys(columns);
  const rows = Object.keys(columns[names[0]]).map((row) => [
    row,
    ...names.map((it) => columns[it][row] ?? ''),
  ]);
  const head = [title, ...names];
  for (const cells of [head, head.map(() => '---'), ...rows]) console.log(`| ${cells.join(' | ')} |`);
  console.log();
}

const figures = {};
for (const [title, score] of scorers.flatMap((name) => Object.entries(TABLES[name]))) {
  figures[title] = await score();
  if (!json) printTable(title, figures[title]);
}
if (json) console.log(JSON.stringify(figures, null, 2));

// Holds docs/reference.md to what core accepts, reports and defaults to.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TurnGuard } from 'turnguard';
import { read } from './examples-in-docs.mjs';

const names = (cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => name);
const snake = (name) => name.replace(/\B[A-Z]/g, '_$&').toLowerCase();

/** The rows of a section's tables, by the name in their first cell. */
function rowsOf(section) {
  const text = read('docs/reference.md')
    .split(/^## /m)
    .find((it) => it.startsWith(section));
  const rows = [...text.matchAll(/^\| `(.*?)` \|(.*?)\|.*\n(?!\| ---)/gm)];
  return new Map(rows.map(([, name, second]) => [name, second.trim()]));
}

function optionsBeside(unknown) {
  try {
    new TurnGuard(unknown);
  } catch ({ message }) {
    return message.split('the options are ')[1].split(', ');
  }
}

test('it lists every option, and no other', () => {
  const nested = {
    thresholds: optionsBeside({ thresholds: { x: 1 } }).map((it) => `thresholds.${it}`),
    readTool: optionsBeside({ readTool: { x: 1 } }).map((it) => `readTool.${it}`),
    tools: ['tools', ...optionsBeside({ tools: { NAME: { x: 1 } } }).map((it) => `tools.NAME.${it}`)],
  };
  const options = optionsBeside({ x: 1 }).flatMap((it) => nested[it] ?? it);
  assert.deepEqual([...rowsOf('Options').keys()].sort(), options.sort());
});

test('its numbers are core’s defaults', () => {
  const settings = read('core/src/settings.rs') + read('core/src/preview/rules.rs');
  const constant = (name) => {
    const [, value, shift = 0] = settings.match(
      new RegExp(`const ${name}: \\w+ = ([\\d_]+)(?: << (\\d+))?;`),
    );
    return `${value.replaceAll('_', '') * 2 ** shift}`;
  };
  const [, remind, stop] = settings.match(/Ladder \{ remind: (\[.*?\]), stop: (\d+) \}/);
  const ladder = { 'thresholds.remind': remind, 'thresholds.stop': stop };
  const numbers = [...rowsOf('Options')].filter(([, cell]) => /^`[\d[]/.test(cell));
  assert.equal(numbers.length, 8);
  for (const [option, cell] of numbers) {
    assert.equal(
      names(cell)[0],
      ladder[option] ?? constant(snake(option).toUpperCase().replace('PREVIEW_', '')),
      option,
    );
  }
});

test('it lists every event with its fields', () => {
  const [, kinds] = read('core/src/event.rs').match(/enum EventKind \{(.*?)\n\}/s);
  const fields = (body) => [...body.matchAll(/^ +(\w+): /gm)].map(([, field]) => field);
  const variants = [...kinds.matchAll(/^ {4}(\w+)(?: \{([^}]*)\}|(\(Saved\)))?,$/gm)];
  const inCore = variants.map(([, kind, body = '', isSaved]) => [
    snake(kind),
    isSaved ? ['path', 'chars', 'bytes', 'lines'] : fields(body),
  ]);
  const listed = [...rowsOf('Events')].map(([type, cell]) => [type, names(cell).map(snake)]);
  assert.deepEqual(new Map(listed), new Map(inCore));
});

test('it lists every error code', () => {
  const codes = [...read('core/src/error.rs').matchAll(/Self::\w+ => "(\w+)"/g)].map(([, code]) => code);
  assert.deepEqual([...rowsOf('Errors').keys()], codes);
});

// The public data that the figures are measured on. docs/evaluation.md gives its form and sources.

import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { choose } from '../../scripts/tools.mjs';

const isRun = ({ turns }) =>
  Array.isArray(turns) &&
  turns.flat(2).every((call) => typeof call?.name === 'string' && typeof call.output === 'string');
const RUNS = { form: 'a run with `turns` of steps of `{ name, args, output }`', isValid: isRun };

const DATA_SETS = {
  'agent-runs': RUNS,
  'long-runs': RUNS,
  'ci-logs': {
    form: 'a log with `text` and a list of `evidence`',
    isValid: ({ text, evidence }) => typeof text === 'string' && Array.isArray(evidence),
  },
};

/** The data sets that each scorer reads. */
const NEEDS = { loops: ['agent-runs', 'long-runs'], previews: ['ci-logs'], windows: ['long-runs'] };

const USAGE = `Usage: npm run eval -- DIR [--every N] [--json] [${Object.keys(NEEDS).join('] [')}]`;

function fail(message) {
  console.error(`${message}\ndocs/evaluation.md says what the data is, and where it comes from.`);
  process.exit(1);
}

function fileOf(folder, name) {
  const found = ['.jsonl.gz', '.jsonl'].map((end) => path.join(folder, name + end)).find(fs.existsSync);
  return found ?? fail(`${folder} has no ${name}.jsonl.gz, nor ${name}.jsonl.`);
}

/** Reads the command line, and ends the process unless all the data that it needs is there. */
export function readArguments() {
  let parsed;
  try {
    const options = { every: { type: 'string', default: '1' }, json: { type: 'boolean' } };
    parsed = parseArgs({ allowPositionals: true, options });
  } catch (error) {
    fail(`${error.message}\n${USAGE}`);
  }
  const [dir, ...names] = parsed.positionals;
  const every = Number(parsed.values.every);
  if (dir === undefined || !Number.isInteger(every) || every < 1) fail(USAGE);
  // npm runs a script in the package's folder, wherever it was called from.
  const folder = path.resolve(process.env.INIT_CWD ?? '', dir);
  const scorers = choose('scorer', NEEDS, names);
  for (const name of Object.values(scorers).flat()) fileOf(folder, name);
  return { folder, scorers: Object.keys(scorers), every, json: parsed.values.json };
}

export function readDataSet(folder, name) {
  const file = fileOf(folder, name);
  const bytes = fs.readFileSync(file);
  const lines = new TextDecoder().decode(file.endsWith('.gz') ? gunzipSync(bytes) : bytes).split('\n');
  const { form, isValid } = DATA_SETS[name];
  const rows = lines.flatMap((line, index) => {
    if (line.trim() === '') return [];
    try {
      const row = JSON.parse(line);
      if (isValid(row)) return [row];
      throw new Error(`it is not ${form}`);
    } catch (error) {
      return fail(`${file}:${index + 1}: ${error.message}`);
    }
  });
  return rows.length > 0 ? rows : fail(`${file} is empty.`);
}

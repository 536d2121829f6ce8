// Builds what it needs and runs the suites named on the command line, or all of them.

import fs from 'node:fs';
import path from 'node:path';
import { buildNode, buildPython, python, root, run } from './tools.mjs';

function nodeTests(folder) {
  const files = fs.readdirSync(path.join(root, folder), { recursive: true });
  const tests = files.filter((file) => file.endsWith('.test.mjs')).map((file) => path.join(folder, file));
  run(process.execPath, ['--test', '--test-reporter=spec', ...tests]);
}

const SUITES = {
  rust() {
    run('cargo', ['test', '--locked']);
  },
  node() {
    buildNode();
    nodeTests('tests/node');
  },
  python() {
    buildPython();
    run(python, ['-m', 'pytest']);
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
for (const name of chosen) {
  if (!Object.hasOwn(SUITES, name)) {
    console.error(`There is no suite "${name}". The suites are ${Object.keys(SUITES).join(', ')}.`);
    process.exit(2);
  }
  SUITES[name]();
}

// Builds what it needs and runs the suites named on the command line, or all of them.

import fs from 'node:fs';
import path from 'node:path';
import { buildNode, buildPython, installPython, python, root, run, runChosen } from './tools.mjs';

function nodeTests(folder) {
  const files = fs.readdirSync(path.join(root, folder), { recursive: true });
  const tests = files.filter((file) => file.endsWith('.test.mjs')).map((file) => path.join(folder, file));
  run(process.execPath, ['--test', '--test-reporter=spec', ...tests]);
}

runChosen('suite', {
  rust() {
    run('cargo', ['test', '--locked']);
  },
  node() {
    buildNode();
    nodeTests('tests/node');
  },
  host() {
    buildNode();
    nodeTests('tests/host');
  },
  python() {
    buildPython();
    run(python, ['-m', 'pytest']);
  },
  install() {
    buildNode();
    installPython();
    nodeTests('tests/install');
  },
});

// Builds what it needs and runs the benchmarks. Words on the command line choose rows by name.

import { buildNode, buildPython, python, run } from './tools.mjs';

const words = process.argv.slice(2);
buildNode();
run(process.execPath, ['--expose-gc', 'tests/bench/beside-host.mjs', ...words]);
if (words.length === 0) {
  buildPython();
  run(python, ['tests/bench/beside_stdlib.py']);
}

// Builds what it needs and runs the benchmarks. Words on the command line choose rows by name.

import { setUp } from './setup.mjs';
import { python, run } from './tools.mjs';

const words = process.argv.slice(2);
await setUp({ withNode: true, withPython: words.length === 0, profile: 'release' });
run(process.execPath, ['--expose-gc', 'tests/bench/beside-host.mjs', ...words]);
if (words.length === 0) run(python, ['tests/bench/beside_stdlib.py']);

// Builds what it needs and runs the benchmarks named on the command line, or all of them.

import { setUp } from './setup.mjs';
import { choose, python, run } from './tools.mjs';

const benchmarks = choose(
  'benchmark',
  {
    wire: ['wire.mjs', 'wire.py'],
    steps: ['steps.mjs', 'steps.py'],
    previews: ['previews.mjs'],
    host: ['beside-host.mjs'],
    gateway: ['gateway.mjs'],
    stdlib: ['beside_stdlib.py'],
  },
  process.argv.slice(2),
);

const files = Object.values(benchmarks).flatMap((names) => names.map((name) => `tests/bench/${name}`));
const withPython = files.some((it) => /\.py$|gateway/.test(it));
await setUp({ withNode: true, withPython, profile: 'release' });
for (const file of files) {
  if (file.endsWith('.py')) run(python, [file]);
  else run(process.execPath, ['--expose-gc', file]);
}

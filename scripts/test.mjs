// Builds what it needs and runs the suites named on the command line, or all of them.
// With --release, on release builds and with the slow tests.

import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { setUp, WORKSPACE } from './setup.mjs';
import { choose, cores, python, root, runJobs } from './tools.mjs';

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { release: { type: 'boolean' } },
});
const profile = flags.release ? 'release' : 'dev';
if (flags.release) process.env.TURNGUARD_RELEASE_TESTS = '1';

const nodeTests = (folder) => (step) => {
  const files = fs.readdirSync(path.join(root, folder), { recursive: true });
  const tests = files.filter((file) => file.endsWith('.test.mjs')).map((file) => path.join(folder, file));
  return step(process.execPath, ['--test', '--test-reporter=spec', `--test-concurrency=${cores}`, ...tests]);
};

// The longest start first. Each pytest worker imports every framework, so more than four don't pay.
const { gateway, ...suites } = choose(
  'suite',
  {
    python: (step) =>
      step(python, ['-m', 'pytest', '--numprocesses=auto', '--maxprocesses=4', '--dist=worksteal']),
    rust: (step) => step('cargo', ['test', ...WORKSPACE, `--profile=${profile}`]),
    node: nodeTests('tests/node'),
    host: nodeTests('tests/host'),
    install: nodeTests('tests/install'),
    ...(flags.release && { gateway: nodeTests('tests/gateway') }),
  },
  names,
);

await setUp({
  withNode: Boolean(suites.node ?? suites.host ?? suites.install ?? gateway),
  withPython: Boolean(suites.python ?? gateway ?? (flags.release && suites.install)),
  profile,
});
await runJobs(suites, Math.min(cores, 2));
// It builds its wheel where `install` builds and cleans, so the two cannot run side by side.
if (gateway) await runJobs({ gateway });

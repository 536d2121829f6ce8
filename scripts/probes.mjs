// Runs the acceptance probes in ../shared, which need data that is not part of this repository.
// With --release, runs each of them whole. Words on the command line choose probes by name.

import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { setUp } from './setup.mjs';
import { choose, root, runJobs } from './tools.mjs';

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { release: { type: 'boolean' } },
});
const shared = path.join(root, '../shared');

const probe =
  (name, ...args) =>
  (step) =>
    step(process.execPath, [path.join(shared, `${name}-probe.mjs`), '--project', root, ...args]);

// Each host case launches the CLI, and the provider probe's Python clients take minutes to install.
const sampled = {
  host: probe('host', '--more', 'v1/reminder-bash-big', 'v2-usage/summary-fits-past-window-kimi'),
  'host-2.1.0': probe('host', '--release', '2.1.0', 'cap-only/cap-omitted', 'all/loop-reminded-then-stopped'),
  provider: probe('provider', '--drivers', 'ai-sdk,fetch', 'loop', 'second-turn', 'cut-off'),
};
const whole = {
  provider: probe('provider'),
  host: probe('host', '--more'),
  'host-2.1.0': probe('host', '--release', '2.1.0'),
  window: probe('window'),
};
const quick = {
  loop: probe('loop', '--reminded', '110'),
  error: probe('error'),
  'error-more': probe('error', '--errors', path.join(shared, 'data/provider-errors-more.jsonl')),
  case: probe('case'),
  preview: probe('preview'),
};
const probes = choose('probe', { ...(flags.release ? whole : sampled), ...quick }, names);

if (fs.existsSync(path.join(shared, 'loop-probe.mjs'))) {
  await setUp({ withNode: true, withPython: flags.release, profile: flags.release ? 'release' : 'dev' });
  await runJobs(probes);
} else {
  console.log('There are no acceptance probes in ../shared, so none were run.');
}

// Installs what it needs and runs the checks named on the command line, or all of them.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setUp, WORKSPACE } from './setup.mjs';
import { choose, python, root, runJobs } from './tools.mjs';

const npmTool = (step, ...args) => step('npm', ['exec', '--no', '--', ...args]);
const isInstalled = (program) => !spawnSync(program, ['--version']).error;

/** Its makers publish it to neither npm nor PyPI. */
async function findActionlint(step) {
  if (isInstalled('actionlint')) return 'actionlint';
  const prefix = path.join(root, 'target/actionlint');
  const program = path.join(prefix, 'bin/actionlint');
  if (fs.existsSync(program)) return program;
  if (isInstalled('micromamba')) {
    await step('micromamba', [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      '-c',
      'conda-forge',
      'actionlint',
    ]);
  } else if (isInstalled('go')) {
    const env = { GOBIN: path.dirname(program) };
    await step('go', ['install', 'github.com/rhysd/actionlint/cmd/actionlint@v1.7.12'], env);
  } else {
    throw new Error('Put actionlint on PATH, or micromamba or Go to install it with.');
  }
  return program;
}

const checks = choose(
  'check',
  {
    async python(step) {
      await step(python, ['-m', 'ruff', 'check']);
      await step(python, ['-m', 'ruff', 'format', '--check']);
      await step(python, ['-m', 'mypy', '--strict']);
      await step(python, ['-m', 'mypy.stubtest', 'turnguard._native']);
    },
    async rust(step) {
      await step('cargo', ['fmt', '--all', '--check']);
      await step('cargo', ['clippy', ...WORKSPACE, '--all-targets', '--', '-D', 'warnings']);
      await step('cargo', ['doc', ...WORKSPACE, '--no-deps'], { RUSTDOCFLAGS: '-D warnings' });
    },
    async node(step) {
      await npmTool(step, 'biome', 'check', '--error-on-warnings');
      await npmTool(step, 'tsc', '--noEmit');
    },
    async package(step) {
      await step(process.execPath, ['scripts/check-version.mjs']);
      const { name, version } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
      const tarball = `${name}-${version}.tgz`;
      process.once('exit', () => fs.rmSync(path.join(root, tarball), { force: true }));
      await step('npm', ['pack', '--ignore-scripts', '--silent']);
      await npmTool(step, 'publint', 'run', tarball, '--strict');
      await npmTool(step, 'attw', tarball, '--format=ascii');
    },
    async workflows(step) {
      await step(await findActionlint(step), []);
    },
  },
  process.argv.slice(2),
);

await setUp({ withNode: Boolean(checks.node ?? checks.package), withPython: Boolean(checks.python) });
await runJobs(checks);

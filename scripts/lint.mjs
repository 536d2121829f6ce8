// Installs what it needs and runs the checks named on the command line, or all of them.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {
  buildNode,
  buildPython,
  installNode,
  installPython,
  python,
  root,
  run,
  runChosen,
} from './tools.mjs';

const npmTool = (...args) => run('npm', ['exec', '--no', '--', ...args]);
const pythonTool = (...args) => run(python, ['-m', ...args]);
const isInstalled = (program) => !spawnSync(program, ['--version']).error;

/** Its makers publish it to neither npm nor PyPI. */
function findActionlint() {
  if (isInstalled('actionlint')) return 'actionlint';
  const prefix = path.join(root, 'target/actionlint');
  const program = path.join(prefix, 'bin/actionlint');
  if (fs.existsSync(program)) return program;
  if (isInstalled('micromamba')) {
    run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '-c', 'conda-forge', 'actionlint']);
  } else if (isInstalled('go')) {
    const env = { ...process.env, GOBIN: path.dirname(program) };
    run('go', ['install', 'github.com/rhysd/actionlint/cmd/actionlint@v1.7.12'], { env });
  } else {
    console.error('Put actionlint on PATH, or micromamba or Go to install it with.');
    process.exit(1);
  }
  return program;
}

runChosen('check', {
  rust() {
    // pyo3 is built again whenever the interpreter changes, so name the one that maturin uses.
    installPython();
    const env = { ...process.env, PYO3_PYTHON: python, RUSTDOCFLAGS: '-D warnings' };
    run('cargo', ['fmt', '--all', '--check']);
    run('cargo', ['clippy', '--locked', '--workspace', '--all-targets', '--', '-D', 'warnings'], { env });
    run('cargo', ['doc', '--locked', '--no-deps'], { env });
  },
  node() {
    installNode();
    npmTool('biome', 'check', '--error-on-warnings');
    npmTool('tsc', '--noEmit');
  },
  python() {
    buildPython();
    pythonTool('ruff', 'check');
    pythonTool('ruff', 'format', '--check');
    pythonTool('mypy', '--strict');
    pythonTool('mypy.stubtest', 'turnguard._native');
  },
  package() {
    run(process.execPath, ['scripts/check-version.mjs']);
    buildNode();
    const packed = run('npm', ['pack', '--ignore-scripts', '--silent'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const tarball = packed.trim().split('\n').at(-1);
    process.once('exit', () => fs.rmSync(path.join(root, tarball)));
    npmTool('publint', 'run', tarball, '--strict');
    npmTool('attw', tarball, '--format=ascii');
  },
  workflows() {
    run(findActionlint(), []);
  },
});

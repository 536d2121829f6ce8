// What the build, test and lint scripts share: running a program, and installing what they need.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

const windows = process.platform === 'win32';
const venv = path.join(root, '.venv');
export const python = path.join(venv, windows ? 'Scripts/python.exe' : 'bin/python');

/** Runs a program in the checkout, and ends this process if it fails. */
export function run(program, args, options = {}) {
  const { status, error, stdout } = spawnSync(program, args, {
    cwd: root,
    stdio: 'inherit',
    encoding: 'utf8',
    // npm is a batch file there.
    shell: windows && program === 'npm',
    ...options,
  });
  if (error) console.error(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
  return stdout;
}

/** Runs `install` unless `stamp` shows that it already ran for this version of `manifest`. */
function whenChanged(manifest, stamp, install) {
  const wanted = fs.readFileSync(path.join(root, manifest), 'utf8');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === wanted) return;
  install();
  fs.writeFileSync(stamp, wanted);
}

export function buildNode() {
  whenChanged('package-lock.json', path.join(root, 'node_modules/.installed'), () =>
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']),
  );
  run(process.execPath, ['scripts/build.mjs']);
}

export function buildPython() {
  const requirements = 'tests/python/requirements.txt';
  whenChanged(requirements, path.join(venv, '.installed'), () => {
    run(process.env.PYTHON ?? (windows ? 'python' : 'python3'), ['-m', 'venv', venv]);
    run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '-r', requirements]);
  });
  run(python, ['-m', 'maturin', 'develop', '--release', '--quiet'], {
    env: { ...process.env, VIRTUAL_ENV: venv, CONDA_PREFIX: undefined },
  });
}

// What the build, test and lint scripts share: running a program, and installing what they need.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

const windows = process.platform === 'win32';
const venv = path.join(root, '.venv');
export const systemPython = process.env.PYTHON ?? (windows ? 'python' : 'python3');
export const venvPython = (folder) => path.join(folder, windows ? 'Scripts/python.exe' : 'bin/python');
export const python = venvPython(venv);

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

/** Runs the tasks named on the command line, or all of them. `kind` is what to call one. */
export function runChosen(kind, tasks) {
  const names = Object.keys(tasks);
  const chosen = process.argv.length > 2 ? process.argv.slice(2) : names;
  const unknown = chosen.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    console.error(`There is no ${kind} "${unknown}". The ${kind}s are ${names.join(', ')}.`);
    process.exit(2);
  }
  for (const name of chosen) {
    console.log(`\n== ${name} ${kind} ==`);
    tasks[name]();
  }
}

/** Runs `install` unless `stamp` shows that it already ran for this version of `manifest`. */
function whenChanged(manifest, stamp, install) {
  const wanted = fs.readFileSync(path.join(root, manifest), 'utf8');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === wanted) return;
  install();
  fs.writeFileSync(stamp, wanted);
}

export function installNode() {
  whenChanged('package-lock.json', path.join(root, 'node_modules/.installed'), () =>
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']),
  );
}

export function buildNode() {
  installNode();
  run(process.execPath, ['scripts/build.mjs']);
}

export function installPython() {
  const requirements = 'tests/python/requirements.txt';
  whenChanged(requirements, path.join(venv, '.installed'), () => {
    run(systemPython, ['-m', 'venv', venv]);
    run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '-r', requirements]);
  });
}

export function buildPython() {
  installPython();
  run(python, ['-m', 'maturin', 'develop', '--release', '--locked', '--quiet'], {
    env: { ...process.env, VIRTUAL_ENV: venv, CONDA_PREFIX: undefined },
  });
}

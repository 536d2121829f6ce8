// Installs and builds what the other scripts need. Each part does nothing if it is up to date.

import fs from 'node:fs';
import path from 'node:path';
import { python, root, run, runJobs, systemPython, venv } from './tools.mjs';

/**
 * Every cargo command takes these flags and variables. Cargo picks a dependency's features by the
 * packages that are named, so with any others it would compile much of the tree again.
 */
export const WORKSPACE = ['--workspace', '--locked'];
// An abi3 extension needs no interpreter to build, so cargo need not wait for the virtual environment.
Object.assign(process.env, { PYO3_NO_PYTHON: '1', PYO3_BUILD_EXTENSION_MODULE: '1' });
if (process.platform === 'darwin')
  process.env.RUSTFLAGS ??= '-Clink-arg=-undefined -Clink-arg=dynamic_lookup';

/** Runs `install` unless `stamp` shows that it already ran for this version of `manifest`. */
async function whenChanged(manifest, stamp, install) {
  const wanted = fs.readFileSync(path.join(root, manifest), 'utf8');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === wanted) return;
  await install();
  fs.writeFileSync(stamp, wanted);
}

const installNode = (step) =>
  whenChanged('package-lock.json', path.join(root, 'node_modules/.installed'), () =>
    step('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']),
  );

export const uvInstall = (step, ...args) =>
  step(python, ['-m', 'uv', 'pip', 'install', '--quiet', '--system-certs', '--python', python, ...args]);

function installPython(step) {
  const requirements = 'tests/python/requirements.txt';
  return whenChanged(requirements, path.join(venv, '.installed'), async () => {
    await step(systemPython, ['-m', 'venv', venv]);
    await step(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', 'uv>=0.11']);
    await uvInstall(step, '--requirements', requirements);
  });
}

/** What `maturin develop` does, without the build of its own that it would make. */
function linkPython(profile) {
  const ask = (program, ...args) => run(program, args, { stdio: ['ignore', 'pipe', 'inherit'] }).trim();
  const { target_directory } = JSON.parse(ask('cargo', 'metadata', '--no-deps', '--format-version=1'));
  const library = { win32: '_native.dll', darwin: 'lib_native.dylib' }[process.platform] ?? 'lib_native.so';
  const source = path.join(root, 'bindings-python');
  const extension = path.join(
    source,
    'turnguard',
    library.endsWith('.dll') ? '_native.pyd' : '_native.abi3.so',
  );
  // A process may have the old file mapped, so it is replaced rather than overwritten.
  fs.rmSync(extension, { force: true });
  fs.copyFileSync(path.join(target_directory, profile === 'dev' ? 'debug' : profile, library), extension);
  const sitePackages = ask(python, '-c', 'import sysconfig; print(sysconfig.get_path("purelib"))');
  fs.writeFileSync(path.join(sitePackages, 'turnguard.pth'), source);
}

/** Makes the packages that are asked for usable from the checkout. Downloads overlap with compiling. */
export async function setUp({ withNode = false, withPython = false, profile = 'dev' }) {
  // npm 10 runs `prepare` in spite of --ignore-scripts, and this keeps that from changing the profile.
  process.env.TURNGUARD_PROFILE = profile;
  const jobs = {
    ...((withNode || withPython) && {
      'cargo build': (step) => step('cargo', ['build', ...WORKSPACE, `--profile=${profile}`]),
    }),
    ...(withNode && { 'npm packages': installNode }),
    ...(withPython && { 'Python packages': installPython }),
  };
  await runJobs(jobs, Object.keys(jobs).length);
  if (withNode) run(process.execPath, ['scripts/build.mjs', '--workspace']);
  if (withPython) linkPython(profile);
}

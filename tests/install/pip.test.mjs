import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { python as checkoutPython, root, systemPython, venvPython } from '../../scripts/tools.mjs';
import { chatRequests, jsonLines } from '../node/replay/support.mjs';
import { tempDir } from '../node/support.mjs';
import {
  assertQuickStartsRun,
  fileIn,
  fromSource,
  gitUrl,
  manifest,
  output,
  packages,
  quickStartPackages,
  withoutRust,
  withRust,
} from './support.mjs';

const pip = (python, args, env) =>
  output(python, ['-m', 'pip', '--disable-pip-version-check', ...args], { env });

/** Builds as pip does on a platform without a wheel, which shows that the sdist is complete. */
function wheelFromSdist(t, python) {
  const dir = tempDir(t);
  output(checkoutPython, ['-m', 'maturin', 'sdist', '--out', dir], { cwd: root, env: withRust });
  // Files in an sdist are dated in the past, so cargo would take an older build for theirs.
  const crates = ['--package=turnguard', '--package=turnguard-python'];
  output('cargo', ['clean', '--release', ...crates], { cwd: root, env: withRust });
  pip(python, ['wheel', '--no-cache-dir', '--wheel-dir', dir, fileIn(dir, '.tar.gz')], withRust);
  return dir;
}

async function checkInstall(t, install) {
  const project = tempDir(t);
  output(systemPython, ['-m', 'venv', 'venv'], { cwd: project, env: withRust });
  const python = venvPython(path.join(project, 'venv'));
  const run = (...args) => output(python, args, { cwd: project });
  install(python);

  await t.test('it brings no other package', () => {
    assert.equal(pip(python, ['freeze'], withoutRust).replace(/[ =].*/g, ''), 'turnguard');
  });
  await t.test('the demo runs', () => {
    const shown = run(path.join(root, 'examples/demo.py'));
    assert.match(shown, /step 12: stopped.*answered$/s);
  });
  await t.test('python -m turnguard replay runs', () => {
    fs.writeFileSync(path.join(project, 'requests.jsonl'), jsonLines(chatRequests(20)));
    assert.match(run('-m', 'turnguard', 'replay', 'requests.jsonl'), /^Loops stopped: 1$/m);
  });
  await t.test('it has the version of the npm package', () => {
    assert.equal(run('-c', 'import turnguard; print(turnguard.__version__)'), manifest.version);
  });
  await t.test('it is abi3, and has every module, the stub and py.typed', () => {
    const installed = run('-c', 'import turnguard; print(turnguard.__path__[0])');
    const sources = (folder) =>
      fs
        .readdirSync(folder, { recursive: true })
        .filter((name) => /\.(pyi?|typed)$/.test(name))
        .sort();
    assert.ok(fs.realpathSync.native(installed).startsWith(fs.realpathSync.native(project)));
    assert.deepEqual(sources(installed), sources(path.join(root, 'bindings-python/turnguard')));
    assert.ok(sources(installed).includes('py.typed'));
    const wheel = fs.readFileSync(`${installed}-${manifest.version}.dist-info/WHEEL`, 'utf8');
    assert.match(wheel, /^Tag: cp310-abi3-/m);
  });
  return { project, python };
}

test('pip install from a wheel, with no Rust', packages ? {} : fromSource, async (t) => {
  const { project, python } = await checkInstall(t, (python) => {
    const wheels = packages ?? wheelFromSdist(t, python);
    const only = ['--no-index', '--only-binary=:all:', '--find-links', wheels];
    pip(python, ['install', ...only, 'turnguard'], withoutRust);
  });
  await t.test("the README's quick starts run", fromSource, async (t) => {
    pip(python, ['install', '--no-compile', ...quickStartPackages('pip install')], withoutRust);
    await assertQuickStartsRun(t, 'python', 'agent.py', [python, 'agent.py'], {
      cwd: project,
      env: withoutRust,
    });
  });
});

test('pip install from a git URL', fromSource, (t) =>
  checkInstall(t, (python) => pip(python, ['install', gitUrl(t)], withRust)),
);

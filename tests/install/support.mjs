import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/tools.mjs';
import { assertPrints, examples, read } from '../node/examples-in-docs.mjs';
import { tempDir } from '../node/support.mjs';
import { ANSWER } from '../servers/model-server.mjs';

export const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));

/** A folder of finished packages to test, instead of building them. */
export const packages = process.env.TURNGUARD_PACKAGES && path.resolve(process.env.TURNGUARD_PACKAGES);
const quickRun = !process.env.TURNGUARD_RELEASE_TESTS && 'it makes a release build: npm run test:release';
export const fromSource = { skip: packages ? 'finished packages are being tested' : quickRun };

/** A user's environment: nothing in it leads back to the checkout. */
function userEnv(keepFolder) {
  const inherited =
    /^(path|python(path|home)|virtual_env|node_path|git_(dir|index_file|work_tree)|pyo3_.*|rustflags|turnguard_.*)$/i;
  const env = Object.entries(process.env).filter(([name]) => !inherited.test(name));
  const folders = process.env.PATH.split(path.delimiter).filter((folder) => !folder.startsWith(root));
  return { ...Object.fromEntries(env), PATH: folders.filter(keepFolder).join(path.delimiter) };
}

/** Source builds share their dependencies, apart from the checkout's, whose Python is another. */
export const withRust = { ...userEnv(() => true), CARGO_TARGET_DIR: path.join(root, 'target/install') };

const holds = (folder, program) =>
  ['', '.exe'].some((end) => fs.existsSync(path.join(folder, program + end)));
// A folder that Rust shares with Node has to stay, so there the compiler is made unusable instead.
export const withoutRust = {
  ...userEnv((folder) => !holds(folder, 'cargo') || holds(folder, 'node')),
  RUSTC: 'no-rustc',
};

/** Runs a program and returns its output, which is also the message if it fails. */
export function output(program, args, options) {
  const shell = process.platform === 'win32' && program === 'npm';
  const words = shell ? args.map((arg) => `"${arg}"`) : args;
  const ran = spawnSync(program, words, { encoding: 'utf8', env: withoutRust, shell, ...options });
  assert.ifError(ran.error);
  assert.equal(ran.status, 0, `${program} ${args.join(' ')}\n${ran.stdout}${ran.stderr}`);
  return ran.stdout.trim();
}

/** The one file in `folder` whose name has this ending. */
export function fileIn(folder, ending) {
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(ending));
  assert.equal(names.length, 1, `${ending} files in ${folder}: ${names}`);
  return path.join(folder, names[0]);
}

/** The URL of a new repository that holds the working tree, committed or not. */
export function gitUrl(t) {
  const dir = tempDir(t);
  const git = (...args) => output('git', args, { cwd: dir, env: withRust });
  git('init', '--quiet');
  git('--work-tree', root, 'add', '--all');
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  git(...settings.flatMap((setting) => ['-c', setting]), 'commit', '--quiet', '--message=Snapshot');
  return `git+${pathToFileURL(dir)}`;
}

/** The packages that the README's quick starts name beside turnguard, after `command`. */
export function quickStartPackages(command) {
  const lines = read('README.md').matchAll(new RegExp(`^\`${command} (.*?)\``, 'gm'));
  const words = [...lines].flatMap(([, line]) => line.split(' '));
  return [...new Set(words)].filter((word) => word !== 'turnguard');
}

/** Runs each of the README's programs in `language` from `file`, against a model that never listens. */
export async function assertQuickStartsRun(t, language, file, [program, ...args], options) {
  const programs = examples('README.md', language);
  assert.ok(programs.length > 0);
  for (const code of programs) {
    fs.writeFileSync(path.join(options.cwd, file), code);
    const printed = await assertPrints(t, code, program, args, options);
    if (code.includes('Why did the build fail?')) assert.ok(printed.includes(ANSWER), printed);
  }
}

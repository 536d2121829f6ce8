import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/tools.mjs';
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

const entries = Object.keys(manifest.exports)
  .filter((entry) => entry !== './package.json')
  .map((entry) => path.posix.join('turnguard', entry));
const peers = Object.keys(manifest.peerDependencies ?? {}).map(
  (name) => `${name}@${manifest.devDependencies[name]}`,
);

const node = (cwd, ...args) => output(process.execPath, args, { cwd });
const npmInstall = (cwd, specs, env) =>
  output('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', ...specs], { cwd, env });

function tarball(t) {
  if (packages) return fileIn(packages, '.tgz');
  const dir = tempDir(t);
  output('npm', ['pack', '--ignore-scripts', '--pack-destination', dir], { cwd: root, env: process.env });
  return fileIn(dir, '.tgz');
}

function assertEntriesLoad(project) {
  const script = `
    import assert from 'node:assert/strict';
    import { createRequire } from 'node:module';
    for (const entry of ${JSON.stringify(entries)}) {
      const esm = { ...(await import(entry)) };
      assert.deepEqual(esm, { ...createRequire(import.meta.url)(entry) }, entry);
      if (Object.keys(esm).length > 0) console.log(entry);
    }`;
  fs.writeFileSync(path.join(project, 'entries.mjs'), script);
  assert.deepEqual(node(project, 'entries.mjs').split('\n'), entries);
}

/** Compiles a user's file as ESM and as CJS, with no @types/node, and of the DOM only `fetch`. */
function assertTypesCheck(project) {
  const source = `
    ${entries.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n')}
    import { computeCompletionCap } from 'turnguard';
    declare global { function fetch(url: string): Promise<unknown>; }
    export const tokens: number | undefined = computeCompletionCap({ provider: 'kimi' }).tokens;
    // @ts-expect-error
    computeCompletionCap({ provider: 1 });`;
  const files = ['user.mts', 'user.cts'];
  for (const file of files) fs.writeFileSync(path.join(project, file), source);
  const compilerOptions = { strict: true, noEmit: true, module: 'node20', lib: ['es2022'], types: [] };
  fs.writeFileSync(path.join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));

  const tsc = [path.join(root, 'node_modules/typescript/bin/tsc'), '--pretty', 'false', '--listFiles'];
  const lines = spawnSync(process.execPath, tsc, { cwd: project, encoding: 'utf8' }).stdout.split(/\r?\n/);
  for (const types of ['index.d.ts', 'index.d.mts']) {
    assert.ok(lines.some((line) => line.endsWith(`turnguard/bindings-node/dist/${types}`)));
  }
  // What a peer's own declarations need is its affair.
  const errors = lines.filter(
    (line) => /error TS/.test(line) && !/^node_modules\/(?!turnguard\/)/.test(line),
  );
  assert.deepEqual(errors, []);
}

async function checkInstall(t, spec, env) {
  const project = tempDir(t);
  fs.writeFileSync(path.join(project, 'package.json'), '{ "private": true }');
  npmInstall(project, [spec], env);

  await t.test('it brings no other package', () => {
    const installed = fs.readdirSync(path.join(project, 'node_modules'));
    assert.deepEqual(
      installed.filter((name) => !name.startsWith('.')),
      ['turnguard'],
    );
  });
  await t.test('the demo runs', () => {
    fs.copyFileSync(path.join(root, 'examples/demo.mjs'), path.join(project, 'demo.mjs'));
    assert.match(node(project, 'demo.mjs'), /step 12: stopped.*answered$/s);
  });
  await t.test('npx turnguard replay runs', () => {
    fs.writeFileSync(path.join(project, 'requests.jsonl'), jsonLines(chatRequests(20)));
    const npx = ['exec', '--no', '--', 'turnguard', 'replay', 'requests.jsonl'];
    assert.match(output('npm', npx, { cwd: project }), /^Loops stopped: 1$/m);
  });
  if (peers.length > 0) npmInstall(project, peers, env);
  await t.test('every entry point is the same from ESM and CJS', () => assertEntriesLoad(project));
  await t.test('every entry point has types', () => assertTypesCheck(project));
  return project;
}

test('npm install from a tarball, with no Rust', async (t) => {
  const project = await checkInstall(t, tarball(t), withoutRust);
  const native = path.join(project, 'node_modules/turnguard/bindings-node/native');
  const loadError = () =>
    node(
      project,
      '-e',
      "try { new (require('turnguard').TurnGuard)() } catch (e) { console.log(e.message) }",
    );

  await t.test("the README's quick starts run", fromSource, async (t) => {
    const tested = (name) => `${name}@${manifest.devDependencies[name]}`;
    npmInstall(project, quickStartPackages('npm install').map(tested), withoutRust);
    const options = { cwd: project, env: withoutRust };
    await assertQuickStartsRun(t, 'js', 'agent.mjs', [process.execPath, 'agent.mjs'], options);
  });
  await t.test('a damaged addon gives a message that says what to do', () => {
    for (const addon of fs.readdirSync(native)) fs.writeFileSync(path.join(native, addon), 'damaged');
    assert.match(loadError(), /^turnguard could not load its native addon .*\.node \(.+\)\. Reinstall/s);
  });
  await t.test('a missing addon gives a message that says what to do', () => {
    fs.rmSync(native, { recursive: true });
    const message = loadError();
    assert.ok(message.startsWith(`turnguard has no native addon for ${process.platform}-${process.arch}`));
    assert.match(message, /as external.*onlyBuiltDependencies.*install Rust/);
  });
});

test('npm install from a git URL', fromSource, async (t) => {
  await checkInstall(t, gitUrl(t), withRust);
});

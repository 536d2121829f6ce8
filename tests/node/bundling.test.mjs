// The package inside a bundle and a single executable, as docs/bundling.md says to do it.

import assert from 'node:assert/strict';
import { execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import esbuild from 'esbuild';
import { root } from '../../scripts/tools.mjs';
import { runScript, tempDir } from './support.mjs';

const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((entry) => manifest.exports[entry].import)
  .map((entry) => path.posix.join('turnguard', entry));
const addons = path.join(root, 'bindings-node/native');
const page = fs.readFileSync(path.join(root, 'docs/bundling.md'), 'utf8');
const snippet = (mark) =>
  page
    .split('```')
    .find((block) => block.includes(mark))
    .replace(/^\w+\n/, '');

/** Takes the paths that need Node's own modules: a save, a repeat's hash, and data that is no JSON. */
const WORK = `
  import { finalizeToolResult, TurnGuard, TurnGuardError } from 'turnguard';
  import { driveV2, repeat } from './tests/node/agent-core/engines.mjs';
  import * as v2 from 'turnguard/agent-core-v2';
  async function work() {
    const engine = driveV2(v2);
    await repeat(engine, 2, { id: 'a', name: 'Read', args: {} });
    const result = { output: { big: 1n, text: 'x'.repeat(60_000) } };
    const { saved } = await finalizeToolResult({ toolName: 'Read', toolCallId: 'a', result, outputDir: process.cwd() });
    try {
      new TurnGuard({ misspelt: 1 });
    } catch (error) {
      console.log(engine.events[1][1].args_hash, saved.chars > 60_000, error instanceof TurnGuardError);
    }
  }
  work().catch((error) => console.log(error.message));`;
const WORKED = '44136fa3 true true';

function bundle(contents, outfile, options) {
  const stdin = { contents, resolveDir: root };
  const built = esbuild.buildSync({
    stdin,
    outfile,
    bundle: true,
    platform: 'node',
    metafile: true,
    ...options,
  });
  assert.deepEqual(built.warnings, []);
  return built.metafile;
}

const printed = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', env: { ...process.env, TMPDIR: cwd } }).trim();

/** This platform's addon, which a checkout may hold beside others. */
const ownAddon = () =>
  runScript(`new turnguard.TurnGuard();
    console.log(process.report.getReport().sharedObjects.find((file) => file.endsWith('.node')));`);

test('no entry point loads the addon before it is used', async () => {
  const loads = await runScript(`
    const { dlopen } = process;
    let loads = 0;
    process.dlopen = (...args) => { loads += 1; return dlopen(...args); };
    for (const entry of ${JSON.stringify(entries)}) JSON.stringify([require(entry), await import(entry)]);
    const atImport = loads;
    for (const text of ['one', 'two']) turnguard.estimateTokens(text);
    console.log(atImport, loads);`);
  assert.equal(loads, '0 1');
});

test('only the adapter holds the adapter, and nothing needs `require` in an ESM bundle', (t) => {
  const outfile = path.join(tempDir(t), 'out.mjs');
  for (const entry of entries) {
    const { inputs } = bundle(`export * from '${entry}';`, outfile, { format: 'esm', external: ['ai'] });
    const code = Object.keys(inputs)
      .filter((file) => file !== '<stdin>')
      .map((file) => fs.readFileSync(file, 'utf8'))
      .join('');
    assert.equal(/ts\/ai-sdk|\("ai"\)/.test(code), entry === 'turnguard/ai-sdk', entry);
    assert.doesNotMatch(code, /__require/, `${entry} should import Node's modules statically`);
  }
});

for (const [format, name] of [
  ['esm', 'app.mjs'],
  ['cjs', 'app.cjs'],
]) {
  describe(`in a bundle (${format})`, () => {
    function run(t, start, prepare = () => {}) {
      const dir = tempDir(t);
      bundle(start + WORK, path.join(dir, 'dist', name), { format, minify: true });
      prepare(dir);
      return printed(dir, process.execPath, path.join('dist', name));
    }
    const at = (place) => `import { setAddonPath } from 'turnguard'; setAddonPath(${JSON.stringify(place)});`;

    test('it works with the addons in a folder beside it', (t) => {
      const start = format === 'esm' ? snippet('import.meta.url') : at('dist/native');
      const copy = (dir) => fs.cpSync(addons, path.join(dir, 'dist/native'), { recursive: true });
      assert.equal(run(t, start, copy), WORKED);
    });

    test('with no addon, the first use says what to do', (t) => {
      assert.match(run(t, ''), /^turnguard has no native addon for .*as external.*setAddonPath/);
      assert.match(run(t, at('gone.node')), /^turnguard has no native addon for \S+ at .*gone\.node\./);
    });
  });
}

for (const [runtime, imitation] of [
  ["Vercel's", "globalThis.EdgeRuntime = 'edge-runtime';"],
  [
    "Cloudflare's",
    "Object.defineProperty(globalThis, 'navigator', { value: { userAgent: 'Cloudflare-Workers' } });",
  ],
  ['any other', 'delete process.dlopen;'],
]) {
  test(`on ${runtime} edge runtime, the error blames the runtime`, async () => {
    const script = `${imitation} try { new turnguard.TurnGuard(); } catch (error) { console.log(error.message); }`;
    assert.match(
      await runScript(script),
      /^turnguard needs a native addon, and this runtime cannot load addons/,
    );
  });
}

test("another version's addon is refused", async () => {
  const script = `
    process.dlopen = (addon) => Object.assign(addon.exports, { versionConstants: () => '{"version":"0.0.1"}' });
    try { new turnguard.TurnGuard(); } catch (error) { console.log(error.message); }`;
  assert.match(await runScript(script), /\.node is not the native addon of turnguard \d.*Copy it again/);
});

test('npm installs it beside a version of `ai` that the adapter does not support', (t) => {
  const dir = tempDir(t);
  const { name, version, peerDependencies, peerDependenciesMeta } = manifest;
  for (const fields of [
    { name, version, peerDependencies, peerDependenciesMeta },
    { name: 'ai', version: '5.0.0' },
    { name: 'app', dependencies: { ai: 'file:../ai', turnguard: 'file:../turnguard' } },
  ]) {
    fs.mkdirSync(path.join(dir, fields.name));
    fs.writeFileSync(path.join(dir, fields.name, 'package.json'), JSON.stringify(fields));
  }
  const app = path.join(dir, 'app');
  execSync('npm install --offline --install-links --no-audit', { cwd: app, stdio: 'pipe' });
  // With a range that it does not meet, npm either fails or puts another version in its place.
  const installed = JSON.parse(fs.readFileSync(path.join(app, 'node_modules/ai/package.json'), 'utf8'));
  assert.equal(installed.version, '5.0.0');
});

const skip =
  (!process.env.TURNGUARD_RELEASE_TESTS && 'run by npm run test:release') ||
  (process.platform !== 'linux' && 'the executable would have to be signed again');

test('in a single executable, which carries the addon', { skip }, async (t) => {
  const [dir, elsewhere] = [tempDir(t), tempDir(t)];
  bundle(snippet('getAsset') + WORK, path.join(dir, 'app.cjs'), { format: 'cjs' });
  fs.copyFileSync(await ownAddon(), path.join(dir, 'turnguard.node'));
  fs.writeFileSync(path.join(dir, 'sea-config.json'), snippet('"assets"'));
  execFileSync(process.execPath, ['--experimental-sea-config', 'sea-config.json'], {
    cwd: dir,
    stdio: 'pipe',
  });

  const app = path.join(elsewhere, 'app');
  fs.copyFileSync(process.execPath, app);
  const { inject } = await import('postject');
  const sentinelFuse = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
  await inject(app, 'NODE_SEA_BLOB', fs.readFileSync(path.join(dir, 'app.blob')), { sentinelFuse });
  fs.rmSync(dir, { recursive: true });
  assert.equal(printed(elsewhere, app), WORKED);
});

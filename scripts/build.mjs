// Builds the npm package: the native addon for this platform, then the JavaScript and its types.
//
// --profile NAME  the cargo profile: TURNGUARD_PROFILE if that is set, or else `release`
// --workspace     builds every crate, so that the addon shares its dependencies with them
// --no-addon      keeps the addons that are there: a release gathers them from other machines

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { parseArgs } from 'node:util';
import esbuild from 'esbuild';
import { constantsSource, typingsSource } from './native-interface.mjs';
import { root, run } from './tools.mjs';

const { values: flags } = parseArgs({
  options: {
    profile: { type: 'string', default: process.env.TURNGUARD_PROFILE || 'release' },
    workspace: { type: 'boolean' },
    'no-addon': { type: 'boolean' },
  },
});

const require = createRequire(path.join(root, 'package.json'));
const source = path.join(root, 'bindings-node/ts');
const dist = path.join(root, 'bindings-node/dist');
const typings = path.join(source, 'native/generated/addon.ts');
const target = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20', write: false };

function write(file, contents) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  // A process may have the old addon mapped, so a file is replaced rather than overwritten.
  fs.rmSync(file, { force: true });
  fs.writeFileSync(file, contents);
}

/** Compiles the napi crate and writes its typings. Returns the library, if `command` makes one. */
function cargo(command) {
  const options = [`--profile=${flags.profile}`, '--locked', '--message-format=json-render-diagnostics'];
  const crates = flags.workspace ? '--workspace' : '--package=turnguard-node';
  const messages = run('cargo', [command, crates, ...options], {
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: Number.POSITIVE_INFINITY,
  })
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const library = messages.findLast((message) => message.target?.name === 'turnguard_node');
  const script = messages.find((message) => message.out_dir && message.package_id === library.package_id);
  write(typings, typingsSource(fs.readFileSync(path.join(script.out_dir, 'turnguard-node'), 'utf8')));
  return library.filenames.find((file) => /\.(so|dylib|dll)$/.test(file));
}

async function addonPath() {
  const entryPoints = [path.join(source, 'native/platform.ts')];
  const [{ text }] = esbuild.buildSync({ ...target, entryPoints, format: 'esm' }).outputFiles;
  const { addonName } = await import(`data:text/javascript,${encodeURIComponent(text)}`);
  return path.join(root, 'bindings-node/native', addonName());
}

/** An ESM bundle has no `require`, so Node's own modules are asked of `process` where it has them. */
function toCommonJs(code) {
  return esbuild
    .transformSync(code, { format: 'cjs', platform: 'node', target: target.target })
    .code.replace(/\brequire\(("node:[^"]+")\)/g, '(process.getBuiltinModule?.($1) ?? $&)');
}

/**
 * Each entry point loads only the code that it uses. All of it is CommonJS, which the ESM entries
 * re-export, so that both share one addon and one `TurnGuardError` class.
 */
function writeJavaScript(entries) {
  const { outputFiles, metafile } = esbuild.buildSync({
    ...target,
    entryPoints: [...entries, 'cli'].map((name) => path.join(source, `${name}.ts`)),
    outdir: dist,
    format: 'esm',
    packages: 'external',
    splitting: true,
    metafile: true,
  });
  for (const file of outputFiles) write(file.path, toCommonJs(file.text));
  fs.chmodSync(path.join(dist, 'cli.js'), 0o755);
  for (const name of entries) {
    const entry = path.join(dist, name);
    const names = metafile.outputs[`bindings-node/dist/${name}.js`].exports.join(', ');
    // A plain object in place of esbuild's getters, so that tests can replace its members.
    fs.appendFileSync(`${entry}.js`, 'module.exports = { ...module.exports };\n');
    write(`${entry}.mjs`, `export { ${names} } from './${name}.js';\n`);
    write(`${entry}.d.mts`, `export * from './${name}.js';\n`);
  }
}

const addon = await addonPath();
if (!flags['no-addon']) write(addon, fs.readFileSync(cargo('build')));
else if (!fs.existsSync(typings)) cargo('check');
write(path.join(source, 'native/generated/constants.ts'), constantsSource(require(addon)));

fs.rmSync(dist, { recursive: true, force: true });
run(process.execPath, [path.join(root, 'node_modules/typescript/bin/tsc')]);
writeJavaScript(
  Object.values(require('./package.json').exports)
    .filter((entry) => entry.import)
    .map((entry) => path.basename(entry.import, '.mjs')),
);

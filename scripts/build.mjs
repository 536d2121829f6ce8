// Builds the npm package: the native addon for this platform, then the JavaScript and its types.
// With --no-addon, keeps the addons that are there: a release gathers them from other machines.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { root, run } from './tools.mjs';

const require = createRequire(path.join(root, 'package.json'));
const dist = path.join(root, 'bindings-node/dist');

function buildAddon(addon) {
  const flags = ['--release', '--locked', '--message-format=json-render-diagnostics'];
  const messages = run('cargo', ['build', '--package=turnguard-node', ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  const library = messages
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.kind.includes('cdylib'))
    .filenames.find((file) => /\.(so|dylib|dll)$/.test(file));
  fs.mkdirSync(path.dirname(addon), { recursive: true });
  // A process may have the old file mapped, so it is replaced rather than overwritten.
  fs.rmSync(addon, { force: true });
  fs.copyFileSync(library, addon);
}

/**
 * All the code goes in one file, which halves the load time, and each entry point loads its part of
 * it. So ESM and CommonJS also share one `TurnGuardError` class.
 */
function bundle(modules) {
  const parts = modules.map((name) => `exports['${name}'] = () => require('./${name}.ts');`);
  require('esbuild').buildSync({
    stdin: { contents: parts.join('\n'), resolveDir: path.join(root, 'bindings-node/ts') },
    absWorkingDir: root,
    outfile: path.join(dist, 'bundle.js'),
    bundle: true,
    packages: 'external',
    platform: 'node',
    target: 'node20',
  });
  return require(path.join(dist, 'bundle.js'));
}

function writeEntry(name, exported) {
  const write = (extension, text) => fs.writeFileSync(path.join(dist, name + extension), `${text}\n`);
  const names = Object.keys(exported).join(', ');
  write('.js', `const { ${names} } = require('./bundle.js')['${name}']();\nmodule.exports = { ${names} };`);
  write('.mjs', `import bundle from './bundle.js';\nexport const { ${names} } = bundle['${name}']();`);
  write('.d.mts', `export * from './${name}.js';`);
}

const entries = Object.values(require('./package.json').exports)
  .filter((entry) => entry.import)
  .map((entry) => path.basename(entry.import, '.mjs'));

fs.rmSync(dist, { recursive: true, force: true });
run(process.execPath, [path.join(root, 'node_modules/typescript/bin/tsc')]);
const parts = bundle(['native/platform', ...entries]);
if (!process.argv.includes('--no-addon')) buildAddon(parts['native/platform']().addonPath());
for (const name of entries) writeEntry(name, parts[name]());

// Builds the npm package: the native addon for this platform, then the JavaScript and its types.
// With --no-addon, keeps the addons that are there: a release gathers them from other machines.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { root, run } from './tools.mjs';

const require = createRequire(path.join(root, 'package.json'));
const dist = path.join(root, 'bindings-node/dist');

function buildAddon() {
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
  const addon = require(path.join(dist, 'platform.js')).addonPath();
  fs.mkdirSync(path.dirname(addon), { recursive: true });
  // A process may have the old file mapped, so it is replaced rather than overwritten.
  fs.rmSync(addon, { force: true });
  fs.copyFileSync(library, addon);
}

/** ESM re-exports the CommonJS build, so that both see one `TurnGuardError` class. */
function writeEsmEntries() {
  for (const entry of Object.values(require('./package.json').exports)) {
    if (!entry.import) continue;
    const source = `./${path.basename(entry.default)}`;
    const names = Object.keys(require(entry.default)).join(', ');
    const file = path.join(root, entry.import);
    fs.writeFileSync(file, `import cjs from '${source}';\nexport const { ${names} } = cjs;\n`);
    fs.writeFileSync(file.replace(/mjs$/, 'd.mts'), `export * from '${source}';\n`);
  }
}

fs.rmSync(dist, { recursive: true, force: true });
run(process.execPath, [path.join(root, 'node_modules/typescript/bin/tsc')]);
if (!process.argv.includes('--no-addon')) buildAddon();
writeEsmEntries();

// Writes declarations/ from the built package in the folder that is named: what its entries reach.

const fs = require('node:fs');
const path = require('node:path');

const { exports: exported } = require(path.resolve(process.argv[2], 'package.json'));
const dist = path.resolve(process.argv[2], 'bindings-node/dist');
const pinned = path.join(__dirname, '../declarations');

function copy(file) {
  const target = path.join(pinned, file);
  if (fs.existsSync(target)) return;
  const text = fs.readFileSync(path.join(dist, file), 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  fs.mkdirSync(path.dirname(target), { recursive: true });
  fs.writeFileSync(target, text);
  for (const [, name] of text.matchAll(/['"](\.[^'"]+)\.js['"]/g)) copy(path.join(file, `../${name}.d.ts`));
}

const entries = Object.entries(exported)
  .filter(([, files]) => files.import)
  .map(([entry, files]) => [
    path.posix.join('turnguard', entry),
    `${path.basename(files.default, '.js')}.d.ts`,
  ]);

fs.rmSync(pinned, { recursive: true, force: true });
for (const [, file] of entries) copy(file);
fs.writeFileSync(
  path.join(pinned, 'entries.json'),
  `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`,
);

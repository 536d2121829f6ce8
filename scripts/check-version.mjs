// Checks that the crates, the npm package and the Python package have one version.
// Given a tag, also checks that it names that version.

import fs from 'node:fs';
import path from 'node:path';
import { root, run } from './tools.mjs';

const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const metadata = run('cargo', ['metadata', '--no-deps', '--format-version=1'], {
  stdio: ['ignore', 'pipe', 'inherit'],
});

const versions = Object.fromEntries(JSON.parse(metadata).packages.map((it) => [it.name, it.version]));
for (const file of ['package.json', 'package-lock.json']) versions[file] = JSON.parse(read(file)).version;
// Without a version of its own, maturin takes the binding crate's.
versions['pyproject.toml'] =
  /^version\s*=\s*["'](.*?)["']/m.exec(read('pyproject.toml'))?.[1] ?? versions['turnguard-python'];
const [tag] = process.argv.slice(2);
if (tag) versions.tag = tag.replace(/^v/, '');

if (new Set(Object.values(versions)).size > 1) {
  console.error('The versions differ:', versions);
  process.exit(1);
}
console.log(`Every manifest has version ${versions.turnguard}.`);

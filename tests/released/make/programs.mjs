// Writes programs/ from the checkout of a release that is named: its examples, and each block of its
// manual that is a whole program.

import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { examples } from '../../node/examples-in-docs.mjs';

const release = pathToFileURL(`${path.resolve(process.argv[2])}/`);
const programs = new URL('../programs/', import.meta.url);

fs.rmSync(programs, { recursive: true, force: true });
fs.cpSync(new URL('examples', release), new URL('examples', programs), {
  recursive: true,
  filter: (file) => !file.includes('__pycache__'),
});
fs.mkdirSync(new URL('manual', programs));
for (const page of ['README.md', ...fs.readdirSync(new URL('docs', release)).map((it) => `docs/${it}`)]) {
  for (const [language, ending] of Object.entries({ js: 'mjs', python: 'py', rust: 'rs' })) {
    for (const [at, code] of examples(new URL(page, release), language).entries()) {
      fs.writeFileSync(new URL(`manual/${path.basename(page, '.md')}-${at + 1}.${ending}`, programs), code);
    }
  }
}

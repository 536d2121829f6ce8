// Builds the npm package and runs the demo.

import path from 'node:path';
import { setUp } from './setup.mjs';
import { root, run } from './tools.mjs';

await setUp({ withNode: true });
// npm starts a script in the package's folder, but a relative path means the user's.
run(process.execPath, [path.join(root, 'examples/demo.mjs'), ...process.argv.slice(2)], {
  cwd: process.env.INIT_CWD ?? process.cwd(),
});

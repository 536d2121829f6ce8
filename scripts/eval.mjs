// Builds the package, and measures it on the public data in a folder. See docs/evaluation.md.

import { readArguments } from '../tests/eval/data.mjs';
import { setUp } from './setup.mjs';
import { run } from './tools.mjs';

// Missing data should not cost a release build.
readArguments();
await setUp({ withNode: true, profile: 'release' });
run(process.execPath, ['tests/eval/main.mjs', ...process.argv.slice(2)]);

#!/usr/bin/env node

import { native } from './native/index.js';

process.exitCode = native.runCommand(process.argv.slice(2));

// biome-ignore lint/complexity/noUselessEmptyExport: without it esbuild wraps this file as CommonJS, with a helper that every entry point then loads.
export {};

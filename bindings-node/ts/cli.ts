#!/usr/bin/env node

import { native } from './native/index.js';

process.exitCode = native.runCommand(process.argv.slice(2));

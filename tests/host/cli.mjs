// Runs the host's CLI, edited, against a scripted model on loopback. Its telemetry and updater are off.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root } from '../../scripts/tools.mjs';
import { tempDir } from '../node/support.mjs';
import { serve } from '../servers/scripted-server.mjs';
import { EDITS } from './edits.mjs';
import { fetchHost, readBundle } from './host.mjs';

/** The engines that a test can name, each as a release of the host ships it. */
export const RELEASE_OF = { v1: '0.38.0', v2: '0.38.0', current: '2.1.0' };

/** The options of a test that only `npm run test:release` runs, since each launch takes seconds. */
export const beforeRelease = { skip: !process.env.TURNGUARD_RELEASE_TESTS && 'run by npm run test:release' };

/** 2.1.0 imports these for its server and its updater, which do not run here. Node 20 has no zstd. */
const withoutUnusedImports = (bundle) =>
  bundle
    .replace('zlib, { createZstdDecompress,', 'zlib, {')
    .replace(/^import (?:\* as )?(.*) from "(?:ws|qrcode)";$/gm, 'const $1 = {};');

function install(dir, engine, edits) {
  const release = RELEASE_OF[engine];
  fs.mkdirSync(path.join(dir, 'dist'));
  fs.mkdirSync(path.join(dir, 'node_modules'));
  fs.symlinkSync(root, path.join(dir, 'node_modules/turnguard'), 'junction');
  fs.copyFileSync(path.join(fetchHost(release), 'package.json'), path.join(dir, 'package.json'));
  const main = path.join(dir, 'dist/main.mjs');
  const published = withoutUnusedImports(readBundle(release));
  fs.writeFileSync(
    main,
    edits.reduce((bundle, name) => EDITS[engine][name](bundle), published),
  );
  return main;
}

const config = (url, { type, apiKey = 'unused', model = 'scripted', window, maxOutputSize, protocol }) => `
telemetry = false
default_model = "model"
[providers.local]
type = "${type}"
base_url = "${url}"
api_key = "${apiKey}"
[models.model]
provider = "local"
model = "${model}"
max_context_size = ${window}
capabilities = ["tool_use", "image_in"]
${maxOutputSize ? `max_output_size = ${maxOutputSize}` : ''}
${protocol ? `protocol = "${protocol}"` : ''}
`;

/** Runs one turn against the server at `url`, and returns what the CLI printed. */
export function launch(t, { url, engine, edits = [], variables, home = tempDir(t), ...model }) {
  const cwd = tempDir(t);
  fs.writeFileSync(path.join(home, 'config.toml'), config(url, model));
  fs.writeFileSync(path.join(cwd, 'notes.txt'), 'a line of the notes\n'.repeat(900));
  fs.writeFileSync(path.join(cwd, 'big.log'), `${'a line of the log'.padEnd(99, '.')}\n`.repeat(900));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    KIMI_CODE_HOME: home,
    KIMI_DISABLE_TELEMETRY: '1',
    KIMI_CODE_NO_AUTO_UPDATE: '1',
    KIMI_CODE_LEGACY_FLAG: engine === 'v1' ? '1' : '0',
    ...variables,
  };
  const args = [install(tempDir(t), engine, edits), '-p', 'Read notes.txt.'];
  return new Promise((resolve) => {
    const done = (_error, stdout, stderr) => resolve({ stdout, stderr });
    execFile(process.execPath, args, { cwd, env, timeout: 120_000 }, done).stdin.end();
  });
}

/** Runs one turn against a server that answers with `reply`, and returns the bodies of its requests. */
export async function runCli(t, { reply, ...options }) {
  const { url, bodies } = await serve(t, reply);
  const { stderr } = await launch(t, { url, ...options });
  assert.notEqual(bodies.length, 0, `the host sent no request: ${stderr.slice(-1000)}`);
  return bodies;
}

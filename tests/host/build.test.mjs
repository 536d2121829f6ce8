// The host builds its npm CLI with tsdown, which inlines whatever the app's own manifest does not list.

import assert from 'node:assert/strict';
import { execFileSync, execSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/tools.mjs';
import { tempDir } from '../node/support.mjs';
import { beforeRelease } from './cli.mjs';

/** The last series that runs on Node 20. */
const TSDOWN = 'tsdown@0.21.8';

const guide = fs.readFileSync(path.join(root, 'docs/agent-core.md'), 'utf8');
const snippet = (mark) =>
  guide
    .split('```')
    .find((block) => block.startsWith('ts\n') && block.includes(mark))
    .slice(3);

const ENGINE = "export { completionBudgetParams } from 'turnguard/agent-core-v2';";
const MAIN = `
  import { completionBudgetParams } from '../../../packages/engine/index.ts';
  const params = completionBudgetParams({ budget: { hardCap: 8000 }, capability: undefined });
  console.log(params.maxCompletionTokens);`;
const CONFIG = "export default { entry: ['src/main.ts'], format: ['esm'], deps: { onlyBundle: false } };";

test('an app whose engine imports turnguard, built by tsdown', beforeRelease, async (t) => {
  const workspace = tempDir(t);
  const app = path.join(workspace, 'apps/cli');
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(workspace, file)), { recursive: true });
    fs.writeFileSync(path.join(workspace, file), text);
  };
  write('package.json', '{}');
  execSync(`npm install --no-audit --no-fund --ignore-scripts ${TSDOWN}`, { cwd: workspace, stdio: 'pipe' });
  for (const file of ['package.json', 'bindings-node/dist', 'bindings-node/native']) {
    fs.cpSync(path.join(root, file), path.join(workspace, 'node_modules/turnguard', file), {
      recursive: true,
    });
  }
  write('packages/engine/index.ts', ENGINE);
  write('apps/cli/tsdown.config.mjs', CONFIG);

  function build(dependencies, start = '') {
    write('apps/cli/package.json', JSON.stringify({ name: 'cli', type: 'module', dependencies }));
    write('apps/cli/src/main.ts', start + MAIN);
    const tsdown = path.join(workspace, 'node_modules/tsdown/dist/run.mjs');
    execFileSync(process.execPath, [tsdown], { cwd: app, stdio: 'pipe' });
  }
  const run = () => spawnSync(process.execPath, ['dist/main.mjs'], { cwd: app, encoding: 'utf8' });

  await t.test('says what to do when turnguard was inlined', () => {
    build({});
    assert.match(run().stderr, /turnguard has no native addon.*dependencies.*setAddonPath/);
  });

  await t.test("works with turnguard in the app's dependencies", () => {
    build({ turnguard: '*' });
    assert.equal(run().stdout, '8000\n');
  });

  await t.test('works with the addon beside the bundle, and no package', () => {
    build({}, snippet('setAddonPath'));
    fs.renameSync(path.join(workspace, 'node_modules/turnguard/bindings-node/native'), `${app}/dist/native`);
    fs.rmSync(path.join(workspace, 'node_modules/turnguard'), { recursive: true });
    assert.equal(run().stdout, '8000\n');
  });
});

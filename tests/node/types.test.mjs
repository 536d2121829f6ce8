import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { root } from '../../scripts/tools.mjs';

for (const [title, project] of [
  ["agent-core's shapes and the settings of ai 6", 'tsconfig.json'],
  ['the settings of ai 7', 'tsconfig.ai-7.json'],
  ["the paging tool's entries", 'tsconfig.paging-tool.json'],
]) {
  test(`${title} pass in and out with no cast`, () => {
    const args = ['node_modules/typescript/bin/tsc', '--project', `tests/types/${project}`];
    const { status, stdout } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
    assert.equal(status, 0, stdout);
  });
}

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/tools.mjs';
import { assertPrints } from '../node/examples-in-docs.mjs';
import { tempDir } from '../node/support.mjs';
import { ANSWER } from '../servers/model-server.mjs';
import { assertQuickStartsRun, fromSource, output, quickStartPackages, withRust } from './support.mjs';

test("the README's quick start runs from the crate, by path", fromSource, async (t) => {
  const options = { cwd: tempDir(t), env: withRust };
  output('cargo', ['init', '--name=agent', '--vcs=none'], options);
  output('cargo', ['add', ...quickStartPackages('cargo add')], options);
  output('cargo', ['add', 'turnguard', '--path', path.join(root, 'core')], options);
  await assertQuickStartsRun(t, 'rust', 'src/main.rs', ['cargo', 'run', '--quiet'], options);

  await t.test("and so does the last release's", async (t) => {
    const code = fs.readFileSync(path.join(root, 'tests/released/programs/manual/README-1.rs'), 'utf8');
    fs.writeFileSync(path.join(options.cwd, 'src/main.rs'), code);
    assert.ok((await assertPrints(t, code, 'cargo', ['run', '--quiet'], options)).includes(ANSWER));
  });
});

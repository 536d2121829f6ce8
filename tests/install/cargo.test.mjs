import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/tools.mjs';
import { tempDir } from '../node/support.mjs';
import { assertQuickStartsRun, fromSource, output, quickStartPackages, withRust } from './support.mjs';

test("the README's quick start runs from the crate, by path", fromSource, async (t) => {
  const options = { cwd: tempDir(t), env: withRust };
  output('cargo', ['init', '--name=agent', '--vcs=none'], options);
  output('cargo', ['add', ...quickStartPackages('cargo add')], options);
  output('cargo', ['add', 'turnguard', '--path', path.join(root, 'core')], options);
  await assertQuickStartsRun(t, 'rust', 'src/main.rs', ['cargo', 'run', '--quiet'], options);
});

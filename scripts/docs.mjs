// Generates the API reference of each language in target/reference.

import fs from 'node:fs';
import path from 'node:path';
import { setUp, uvInstall, WORKSPACE } from './setup.mjs';
import { choose, python, root, runJobs } from './tools.mjs';

const reference = path.join(root, 'target/reference');

const languages = choose(
  'language',
  {
    async node(step) {
      // TypeDoc needs the compiler API of TypeScript 6, so the two are installed apart from the checkout's.
      const tools = 'target/typedoc';
      await step('npm', [
        'install',
        `--prefix=${tools}`,
        '--no-audit',
        '--no-fund',
        'typedoc@0.28',
        'typescript@6.0',
      ]);
      const { exports } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
      const entries = Object.values(exports)
        .filter((entry) => entry.import)
        .map((entry) => `bindings-node/ts/${path.basename(entry.import, '.mjs')}.ts`);
      const options = [
        '--readme',
        'none',
        '--excludeInternal',
        '--disableSources',
        '--validation.notExported',
        'false',
      ];
      const typedoc = `${tools}/node_modules/typedoc/bin/typedoc`;
      await step(process.execPath, [typedoc, ...options, '--out', path.join(reference, 'node'), ...entries]);
    },
    async python(step) {
      await uvInstall(step, 'pdoc');
      // pdoc follows `__all__`, which leaves out the modules that need a framework.
      const modules = fs
        .readdirSync(path.join(root, 'bindings-python/turnguard'))
        // pdoc imports what it describes, and LiteLLM is not in this environment.
        .filter((name) => /^[a-z]\w*(\.py)?$/.test(name) && name !== 'litellm')
        .map((name) => `turnguard.${path.basename(name, '.py')}`);
      await step(python, [
        '-m',
        'pdoc',
        '--output-directory',
        path.join(reference, 'python'),
        'turnguard',
        ...modules,
      ]);
    },
    async rust(step) {
      await step('cargo', ['doc', ...WORKSPACE, '--no-deps']);
      fs.cpSync(
        path.join(process.env.CARGO_TARGET_DIR ?? path.join(root, 'target'), 'doc'),
        path.join(reference, 'rust'),
        { recursive: true },
      );
    },
  },
  process.argv.slice(2),
);

await setUp({ withNode: Boolean(languages.node), withPython: Boolean(languages.python) });
await runJobs(languages);
console.log(`The reference is in ${reference}.`);

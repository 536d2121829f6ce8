// The published kimi-code CLI: 0.38.0 holds both engines, and 2.1.0 only v2. It comes from the
// npm registry when a test first needs it; none of it is part of this repository.

import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { compileFunction } from 'node:vm';
import { root, run } from '../../scripts/tools.mjs';

const TARBALL_SHA256 = {
  '0.38.0': 'd5c047dbfbbdfddf8d20030327e723ea9121af66260983a8556124580d64b549',
  '2.1.0': '25a081b7783806226434aab6c40462192d3f9e362391cba7b068af02d8b5fd71',
};

/** The folder with the host's `package.json` and `dist/main.mjs`. */
export function fetchHost(release) {
  const dir = path.join(root, `node_modules/.cache/kimi-code-${release}`);
  if (fs.existsSync(dir)) return dir;
  fs.mkdirSync(path.dirname(dir), { recursive: true });
  const cwd = fs.mkdtempSync(`${dir}-`);
  const spec = `@moonshot-ai/kimi-code@${release}`;
  const tarball = run('npm', ['pack', spec, '--loglevel=error'], {
    cwd,
    stdio: ['ignore', 'pipe', 2],
  }).trim();
  const bytes = fs.readFileSync(path.join(cwd, tarball));
  assert.equal(
    createHash('sha256').update(bytes).digest('hex'),
    TARBALL_SHA256[release],
    `the checksum of ${spec}`,
  );
  run('tar', ['xzf', tarball, 'package/package.json', 'package/dist/main.mjs'], { cwd });
  try {
    fs.renameSync(path.join(cwd, 'package'), dir);
  } catch (error) {
    // Another test file may have got there first.
    if (!fs.existsSync(dir)) throw error;
  }
  fs.rmSync(cwd, { recursive: true });
  return dir;
}

export function readBundle(release) {
  return fs.readFileSync(path.join(fetchHost(release), 'dist/main.mjs'), 'utf8');
}

/** Where the source file `file`, such as `agent-core/src/agent/index.ts`, starts and ends in `bundle`. */
export function findModule(bundle, file) {
  const start = bundle.indexOf(`//#region ../../packages/${file}\n`);
  assert.notEqual(start, -1, `the host has no module ${file}`);
  return [start, bundle.indexOf('//#endregion', start)];
}

/** Runs some modules without the rest of the CLI. `imports` stands in for what they take from it. */
function evaluate(release, files, imports, exports) {
  const bundle = readBundle(release);
  const source = files.map((file) => bundle.slice(...findModule(bundle, file))).join('\n');
  // The bundler turned each import into a call that initialises the module.
  const body = source.replaceAll(/^\tinit_[\w$]+\(\);$/gm, '');
  const scope = { __esmMin: (initialise) => initialise(), ...imports };
  const load = compileFunction(`'use strict';\n${body}\nreturn ${exports};`, Object.keys(scope));
  return load(...Object.values(scope));
}

/** v1's own code for the three files that turnguard replaces, under the names that they export. */
export function loadHost() {
  return evaluate(
    '0.38.0',
    [
      'agent-core/src/agent/turn/canonical-args.ts',
      'agent-core/src/loop/tool-args-parse.ts',
      'agent-core/src/agent/turn/tool-dedup.ts',
      'agent-core/src/agent/turn/tool-result-budget.ts',
      'agent-core/src/utils/completion-budget.ts',
    ],
    { join$4: path.join, mkdir, writeFile$1: writeFile, randomUUID, errorMessage$19: String },
    `{
      ToolCallDeduplicator,
      budgetToolResultForModel,
      resolveCompletionBudget: resolveCompletionBudget$1,
      computeCompletionBudgetCap: computeCompletionBudgetCap$1,
      applyCompletionBudget,
      __testing: {
        REMINDER_TEXT_1: REMINDER_TEXT_1$1,
        REMINDER_TEXT_3: REMINDER_TEXT_3$1,
        makeReminderText2: makeReminderText2$1,
      },
    }`,
  );
}

const ignore = () => {};

/** What a service takes from the host's dependency injection. */
const injection = (...services) => ({
  Service: class {
    _register() {}
  },
  __decorate: (_decorators, target) => target,
  __decorateParam: ignore,
  registerScopedService: ignore,
  ...Object.fromEntries(services.map((name) => [name, null])),
});

/** A release's own v2 dedupe service, in the shape of turnguard's `installToolDedupe`. */
export function loadHostV2(release) {
  const [DedupeService, __testing] = evaluate(
    release,
    [
      'agent-core-v2/src/_base/utils/canonical-args.ts',
      'agent-core-v2/src/_base/utils/env.ts',
      'agent-core-v2/src/tool/tool-args-parse.ts',
      'agent-core-v2/src/agent/toolDedupe/toolDedupe.ts',
      'agent-core-v2/src/agent/toolDedupe/toolDedupeService.ts',
    ],
    {
      createHash,
      createDecorator: ignore,
      wrapSystemReminder: (text) => `<system-reminder>\n${text}\n</system-reminder>`,
      defineState: (_name, initial) => ({ initial }),
      ...injection(
        'IAgentLoopService',
        'IAgentStateService',
        'IAgentToolExecutorService',
        'ITelemetryService',
        'IBootstrapService',
        'IEventBus',
        'TurnEnded',
      ),
    },
    '[AgentToolDedupeService, { REMINDER_TEXT_1, REMINDER_TEXT_3, makeReminderText2 }]',
  );
  return {
    __testing,
    installToolDedupe({ loop, toolExecutor, telemetry, bootstrap }) {
      const states = new Map();
      states.contributeState = (key) => states.set(key, key.initial());
      new DedupeService(telemetry, loop, toolExecutor, states, bootstrap, { subscribe: ignore });
    },
  };
}

/** 2.1.0's own truncation service, in the shape of turnguard's `truncateForModel`. */
export function loadHostTruncation() {
  const TruncationService = evaluate(
    '2.1.0',
    ['agent-core-v2/src/agent/toolResultTruncation/toolResultTruncationService.ts'],
    {
      join$4: path.join,
      randomUUID,
      DEFAULT_TOOL_RESULT_MAX_CHARS: 50_000,
      ...injection(
        'IBootstrapService',
        'IAgentScopeContext',
        'IFileSystemStorageService',
        'IAgentToolResultTruncationService',
      ),
    },
    'ToolResultTruncationService',
  );
  return ({ outputDir, ...input }) => {
    const storage = { write: (_scope, name, bytes) => writeFile(path.join(outputDir, name), bytes) };
    return new TruncationService({ homeDir: outputDir }, { scope: () => '' }, storage).truncateForModel(
      input,
    );
  };
}

// The edits of docs/agent-core.md, made in the host's bundle. Each maps the bundle to an edited one.

import assert from 'node:assert/strict';
import { findModule } from './host.mjs';

const rewrite = (file, change) => (bundle) => {
  const [start, end] = findModule(bundle, file);
  const [marker] = bundle.slice(start, end).match(/.*\n/);
  return (
    bundle.slice(0, start) + marker + change(bundle.slice(start + marker.length, end)) + bundle.slice(end)
  );
};

/** Leaves only the module's initialiser, which the rest of the bundle calls. */
const replaceFile = (file, names, from) =>
  rewrite(file, (code) => `import { ${names} } from '${from}';\n${code.match(/var init_\w+ =/)} () => {};\n`);

/** Replaces the one `place` in a module. `$&` in `text` is what stood there. */
const edit = (file, place, text) =>
  rewrite(file, (code) => {
    assert.equal(code.split(place).length, 2, `${file} should hold ${place} once`);
    return code.replace(place, text);
  });

const all =
  (...edits) =>
  (bundle) =>
    edits.reduce((text, apply) => apply(text), bundle);

const addImport = (names, from) => (bundle) =>
  bundle.replace('\n', `\nimport { ${names} } from '${from}';\n`);
const importEstimate = addImport('estimateTokens as estimateHigh', 'turnguard');
const schemas = (tools) =>
  `${tools}.map(({ name, description, parameters }) => ({ name, description, parameters }))`;

const V1_COMPACTION = 'agent-core/src/agent/compaction/full.ts';
const REQUESTER = 'agent-core-v2/src/agent/llmRequester/llmRequesterService.ts';

const v2Edits = (budgetFile, services) => ({
  cap: all(
    importEstimate,
    replaceFile(
      `agent-core-v2/src/${budgetFile}`,
      'completionBudgetParams, resolveCompletionBudget',
      'turnguard/agent-core-v2',
    ),
    edit(
      REQUESTER,
      'completionBudgetParams({',
      '$& model: this.modelCatalog.getRequester(resolved.modelAlias).model,',
    ),
  ),
  tail: edit(
    REQUESTER,
    'capability: resolved.modelCapabilities,',
    `$& estimatedTailTokens:
        overrides.messages === undefined ? this.tokenCounting.get(this.scopeContext.agentContext).estimated : undefined,`,
  ),
  staticPrompt: edit(
    REQUESTER,
    'capability: resolved.modelCapabilities,',
    `$& staticPromptTokens:
        overrides.messages === undefined && this.tokenCounting.get(this.scopeContext.agentContext).measured === 0
          ? estimateHigh([this.profile.getSystemPrompt(), this.defaultTools()]) : undefined,`,
  ),
  compaction: all(
    edit(REQUESTER, ').measured : void 0', ').measured : overrides.usedContextTokens'),
    edit(
      'agent-core-v2/src/agent/fullCompaction/fullCompactionService.ts',
      'maxOutputSize: compactionMaxOutputSize,',
      `$& usedContextTokens: this.tokenCountWithPending() - tokensBefore
          + this.requestTokens(messagesToCompact) + estimateHigh(instruction),`,
    ),
  ),
  dedupe: all(
    addImport('installToolDedupe', 'turnguard/agent-core-v2'),
    edit(
      'agent-core-v2/src/agent/toolDedupe/toolDedupeService.ts',
      'super();',
      `$& installToolDedupe({ ${services} }); return;`,
    ),
  ),
  save: all(
    addImport('truncateForModel', 'turnguard/agent-core-v2'),
    edit(
      'agent-core-v2/src/agent/toolResultTruncation/toolResultTruncationService.ts',
      'async truncateForModel(input) {',
      '$& return truncateForModel({ ...input, outputDir: join$$4(this.bootstrap.homeDir, this.storageScope) });',
    ),
  ),
});

export const EDITS = {
  v1: {
    cap: all(
      importEstimate,
      replaceFile(
        'agent-core/src/utils/completion-budget.ts',
        'applyCompletionBudget, resolveCompletionBudget as resolveCompletionBudget$1',
        'turnguard/completion-budget',
      ),
    ),
    dedupe: replaceFile(
      'agent-core/src/agent/turn/tool-dedup.ts',
      'ToolCallDeduplicator',
      'turnguard/tool-dedup',
    ),
    save: replaceFile(
      'agent-core/src/agent/turn/tool-result-budget.ts',
      'budgetToolResultForModel',
      'turnguard/tool-result-budget',
    ),
    tail: edit('agent-core/src/agent/index.ts', '() => this.context.tokenCount', '$&WithPending'),
    staticPrompt: edit(
      'agent-core/src/agent/turn/kosong-llm.ts',
      'budget: this.completionBudgetConfig,',
      `$& staticPromptTokens: params.messages.some(({ role }) => role === 'assistant')
        ? undefined : estimateHigh([this.systemPrompt, ${schemas('params.tools')}]),`,
    ),
    compaction: all(
      edit(
        V1_COMPACTION,
        'const provider = applyCompletionBudget({',
        'const providerFor = (usedContextTokens) => applyCompletionBudget({ usedContextTokens,',
      ),
      edit(
        V1_COMPACTION,
        'const estimatedCompactionRequestTokens =',
        `const provider = providerFor(this.tokenCountWithPending - tokensBefore
          + estimateTokensForMessages$$1(historyForModel) + estimateHigh(instruction)); $&`,
      ),
    ),
  },
  v2: v2Edits('kosong/model/completionBudget.ts', 'loop, toolExecutor, telemetry'),
  current: v2Edits('llm-adapter/model/completion-budget.ts', 'loop, toolExecutor, telemetry, bootstrap'),
};

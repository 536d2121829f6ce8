import { finalizeToolResult, runSavedOutputTool, SAVED_OUTPUT_TOOL } from 'turnguard';

const options = { readTool: SAVED_OUTPUT_TOOL.readTool };
const result = `${'ok\n'.repeat(30_000)}FAILED: test_login\n`;
const { saved } = await finalizeToolResult({ toolName: 'Bash', toolCallId: '1', result, ...options });

const modelArgs = { path: saved.path, pattern: 'FAILED' };
const page = await runSavedOutputTool(modelArgs, options);
console.log(page.split('\t')[0]); // 30001

import { TurnGuard } from 'turnguard';

const guard = new TurnGuard();
const calls = ['a', 'b'].map((id) => ({ id, name: 'Bash', args: '{"command": "ls"}' }));

guard.beginStep();
const decisions = calls.map((call) => guard.checkToolCall(call));
for (const [index, { action }] of decisions.entries()) {
  const own = action === 'run' ? { output: 'README.md' } : undefined; // none for reuse or refuse
  const { result } = await guard.finalizeToolResult(calls[index].id, own);
  console.log(action, result.output); // reuse README.md
}
guard.endStep();
